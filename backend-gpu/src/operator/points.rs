//! Writes the middle of a `process`: from a thread's line or plane of nodes to its points, the function, and back.

use ceed_core::backend::Table;

use super::pass::{Port, Role, Way, Work};
use super::source::{Writer, emit, stages};

/// The most operations that are repeated in the text for the points of a line, and for those of a plane.
const UNROLLED_LINE: usize = 4000;
const UNROLLED_PLANE: usize = 1000;

impl Writer<'_> {
    pub fn at_points(&mut self) {
        let (pass, [x, y, _], [across, z]) = (self.pass, self.pass.plan.points(), self.pass.tasks());
        emit!(self, "each_line<{across}, {z}, false>(block, [&](Line at) {{");
        emit!(self, "  T* stored = stored_of(args, {});", self.task());
        pass.ports.iter().enumerate().for_each(|(k, port)| self.open_planes(k, port));
        if pass.by_planes {
            emit!(self, "  PRAGMA(unroll {})", if self.unrolls_planes() { y } else { 1 });
            emit!(self, "  for (u32 a = 0; a < {y}; a++, stored += 64 * {x} * COEFFICIENTS) {{");
        } else {
            emit!(self, "  {{ const u32 a = at.a;");
        }
        let statements: Vec<_> =
            pass.ports.iter().enumerate().map(|(k, port)| self.open_lines(k, port)).collect();
        self.along_line(&statements);
        self.ports(true).for_each(|(k, port)| self.close_lines(k, port));
        emit!(self, "  }}");
        self.ports(true).filter(|_| pass.by_planes).for_each(|(k, port)| self.close_planes(k, port));
        emit!(self, "}});");
    }

    fn cost(&self) -> usize {
        stages(self.pass).map(|(_, graph)| graph.cost()).sum()
    }

    fn unrolls_planes(&self) -> bool {
        let [x, y, _] = self.pass.plan.points();
        x * y * self.cost() <= UNROLLED_PLANE
    }

    /// The loop over a line's points, with each port's statements for one.
    fn along_line(&mut self, statements: &[Vec<String>]) {
        let (pass, plan) = (self.pass, self.pass.plan);
        let [setup, inputs, outputs] = [Role::Setup, Role::Input, Role::Output].map(|role| {
            let own = pass.ports.iter().zip(statements).filter(|(port, _)| port.role == role);
            own.flat_map(|(_, lines)| lines).map(|line| format!("      {line}\n")).collect::<String>()
        });
        let weights = [("q", true), ("a", pass.by_planes), ("at.b", false)];
        let [along, across, above] =
            [0, 1, 2].map(|axis| self.tables.entry(&plan.weights[axis], weights[axis].0, weights[axis].1));
        emit!(self, "  const T line_weight = {across} * {above};");

        let x = plan.points()[0];
        let is_dense =
            pass.ports.iter().any(|port| port.way == Way::Direct && port.field.nodes()[0] * x > 64);
        let is_short = x <= 16 && x * self.cost() <= UNROLLED_LINE && !is_dense;
        emit!(self, "  PRAGMA(unroll {})", if is_short { x } else { 1 });
        emit!(self, "  for (u32 q = 0; q < {x}; q++) {{");
        emit!(self, "    const T weight = {along} * line_weight;");
        emit!(
            self,
            "    T inputs[{}], coefficients[{}], results[{}];",
            plan.setup.input_count().max(plan.apply.input_count()).max(1),
            plan.coefficient_count().max(1),
            plan.apply.graph.results().len().max(1)
        );
        let stored = "stored + 64 * (q * COEFFICIENTS + k)";
        self.text += &match pass.work {
            Work::Load => format!("      FOR(k, COEFFICIENTS) coefficients[k] = load_once({stored});\n"),
            _ => format!("{setup}      set_up(args.parameters, weight, inputs, nullptr, coefficients);\n"),
        };
        self.text += &match pass.work {
            Work::Store => format!("      FOR(k, COEFFICIENTS) store_once({stored}, coefficients[k]);\n"),
            _ => format!(
                "{inputs}      apply(args.parameters, weight, inputs, coefficients, results);\n{outputs}"
            ),
        };
        emit!(self, "  }}");
    }

    /// Declares a field's planes of nodes, if it has any, and fills an input's.
    fn open_planes(&mut self, k: usize, port: &Port<'_>) {
        let ([nx, ny, _], components) = (port.field.nodes(), port.field.components());
        for (c, parent, table) in planes(port) {
            let plane = format!("plane_{k}_{c}_{parent}");
            match port.way {
                Way::Corners(start) => {
                    let corners = self.corners(start + c);
                    let corner =
                        |l: usize| format!("{corners}[(({l} * {ny} + j) * {nx} + i) * {components}]");
                    let node = self.tables.blend(table, "at.b", false, corner);
                    emit!(self, "  T {plane}[{ny}][{nx}]; FOR(j, {ny}) FOR(i, {nx}) {plane}[j][i] = {node};");
                }
                _ if !self.pass.by_planes => {}
                Way::Slots(first) if port.role != Role::Output => emit!(
                    self,
                    "  T {plane}[{ny}][{nx}]; FOR(j, {ny}) load<{components}>({} + j * ROW, {plane}[j]);",
                    in_slot(first + parent, c)
                ),
                _ => emit!(self, "  T {plane}[{ny}][{nx}] = {{}};"),
            }
        }
    }

    fn close_planes(&mut self, k: usize, port: &Port<'_>) {
        let (Way::Slots(first), ny, components) = (port.way, port.field.nodes()[1], port.field.components())
        else {
            return;
        };
        for (c, parent, _) in planes(port) {
            let slot = in_slot(first + parent, c);
            emit!(self, "  FOR(j, {ny}) store<{components}>({slot} + j * ROW, plane_{k}_{c}_{parent}[j]);");
        }
    }

    /// Declares a field's lines of nodes along x and those at the points, and fills an input's. Returns the
    /// statements for a point.
    fn open_lines(&mut self, k: usize, port: &Port<'_>) -> Vec<String> {
        let (field, tree, is_output) = (port.field, port.field.tree(), port.role == Role::Output);
        let ([nx, ny, _], components, mut at_point) = (field.nodes(), field.components(), Vec::new());
        if port.way == Way::Direct && !is_output {
            self.locate_element(k, port);
        }
        for c in 0..components {
            for (own, &(parent, table)) in tree.y.iter().enumerate() {
                let (line, plane) = (format!("nodes_{k}_{c}_{own}"), format!("plane_{k}_{c}_{parent}"));
                let filled = match port.way {
                    _ if is_output => format!("FOR(i, {nx}) {line}[i] = 0;"),
                    Way::Direct => {
                        format!("gather(args, args.ports[{k}], block, at, 0, {c}, located_{k}, {line});")
                    }
                    Way::Corners(_) => {
                        let node = self
                            .tables
                            .blend(table, "a", self.pass.by_planes, |j| format!("{plane}[{j}][i]"));
                        format!("FOR(i, {nx}) {line}[i] = {node};")
                    }
                    Way::Slots(first) if !self.pass.by_planes => {
                        format!("load<{components}>({}, {line});", in_slot(first + own, c))
                    }
                    Way::Slots(_) if self.is_unrolled_identity(table) => {
                        format!("copy<false>({plane}[a], {line});")
                    }
                    Way::Slots(_) => {
                        format!(
                            "line_of({} + a * {ny}, {plane}, {line});",
                            self.tables.pointer(table.values(), true)
                        )
                    }
                };
                emit!(self, "  T {line}[{nx}]; {filled}");
            }
            for (&(parent, table), term) in tree.x.iter().zip(&field.terms) {
                let (line, slot) = (format!("nodes_{k}_{c}_{parent}"), term.slot + c * term.step);
                let (points, is_ahead) = (format!("points_{k}_{slot}"), port.is_ahead(table));
                let mut row = || format!("{} + q * {nx}", self.tables.pointer(table.values(), true));
                at_point.push(match (is_output, is_ahead, port.way) {
                    (true, true, _) => format!("{points}[q] = results[{slot}];"),
                    (true, false, _) => format!("add_row({}, results[{slot}], {line});", row()),
                    (false, true, _) => format!("inputs[{slot}] = {points}[q];"),
                    (false, _, Way::Corners(_)) => format!(
                        "inputs[{slot}] = {};",
                        self.tables.blend(table, "q", true, |i| format!("{line}[{i}]"))
                    ),
                    (false, ..) => format!("inputs[{slot}] = row_times({}, {line});", row()),
                });
                if is_ahead {
                    let filled = (!is_output).then(|| self.tables.contract(table, &line, &points, false));
                    emit!(self, "  T {points}[{}]; {}", table.rows(), filled.unwrap_or_default());
                }
            }
        }
        at_point
    }

    /// Whether a line of points is a line of the plane, at a place that the compiler knows.
    fn is_unrolled_identity(&self, table: &Table) -> bool {
        table.is_identity() && self.unrolls_planes()
    }

    /// Contracts an output's lines back, and hands them on.
    fn close_lines(&mut self, k: usize, port: &Port<'_>) {
        let (field, tree, components) = (port.field, port.field.tree(), port.field.components());
        if port.way == Way::Direct {
            self.locate_element(k, port);
        }
        for c in 0..components {
            for (own, &(parent, table)) in tree.y.iter().enumerate() {
                let (line, plane) = (format!("nodes_{k}_{c}_{own}"), format!("plane_{k}_{c}_{parent}"));
                let terms = tree.x.iter().zip(&field.terms).filter(|(x, _)| x.0 == own);
                let (ahead, by_point): (Vec<_>, Vec<_>) = terms.partition(|(x, _)| port.is_ahead(x.1));
                for (done, ((_, table), term)) in (by_point.len()..).zip(ahead) {
                    let points = format!("points_{k}_{}", term.slot + c * term.step);
                    emit!(self, "  {}", self.tables.contract(&table.transposed(), &points, &line, done > 0));
                }
                match port.way {
                    Way::Slots(first) if !self.pass.by_planes => {
                        emit!(self, "  store<{components}>({}, {line});", in_slot(first + own, c));
                    }
                    Way::Slots(_) if self.is_unrolled_identity(table) => {
                        emit!(self, "  copy<true>({line}, {plane}[a]);")
                    }
                    Way::Slots(_) => {
                        let rows = self.tables.pointer(table.values(), true);
                        emit!(self, "  add_line({rows} + a * {}, {line}, {plane});", table.columns());
                    }
                    _ => emit!(
                        self,
                        "  scatter<{}>(args.ports[{k}], block, at, {c}, located_{k}, {line});",
                        self.is_atomic(port)
                    ),
                }
            }
        }
    }

    /// For an element that is one line.
    fn locate_element(&mut self, k: usize, port: &Port<'_>) {
        emit!(self, "  Nodes<Map{k}, {}> located_{k};", port.field.nodes()[0]);
        emit!(self, "  locate<{}>(args.ports[{k}], block, at, 0, located_{k});", self.has_places(port));
    }
}

/// The component, the place along z and the table of each of a field's planes.
fn planes<'a>(port: &Port<'a>) -> impl Iterator<Item = (usize, usize, &'a Table)> + use<'a> {
    let field = port.field;
    (0..field.components())
        .flat_map(move |c| field.tree().z.into_iter().enumerate().map(move |(k, table)| (c, k, table)))
}

/// The first node of a thread's line or plane.
fn in_slot(slot: usize, component: usize) -> String {
    format!("in_slot<X>(block, {slot}, at) + {component}")
}
