//! Writes the `process` of `operator.cu` for a pass, but for its work at the points.

use ceed_core::Scalar;
use ceed_core::backend::{Graph, Table, Tree};

use super::function;
use super::pass::{Pass, Port, Role, Way, Work, is_atomic};
use super::tables::Tables;
use crate::jit::Source;

/// The kernel, and the tables that it takes.
pub fn write<T: Scalar>(pass: &Pass<'_>) -> (Source, Vec<f64>) {
    let plan = pass.plan;
    let mut writer = Writer { pass, tables: Tables::default(), text: String::new() };
    writer.process();
    let graphs: Vec<_> = stages(pass).collect();
    let library = function::library(&graphs.iter().map(|&(_, graph)| graph).collect::<Vec<_>>());

    let mut text = writer.tables.declaration();
    text.extend(library.iter().map(|op| format!("MATHS_{}({})\n", op.arity(), op.symbol())));
    text.extend(graphs.iter().map(|(name, graph)| function::write(name, graph)));
    for (k, Port { field, role, .. }) in pass.ports.iter().enumerate() {
        let (map, is_active) = (&field.map, *role == Role::Input && field.vector == plan.active());
        text += &format!(
            "struct Map{k} {{ typedef u{} Offset; static constexpr u32 NODES = {}, COMPONENTS = {}, STRIDED = {}, BANDS = {}, IS_ACTIVE = {is_active}; }};\n",
            if map.offsets().is_none() { 64 } else { 32 },
            map.shape().nodes,
            map.shape().components,
            map.offsets().is_none(),
            map.bands(),
        );
    }
    text +=
        &format!("\nDEVICE void process(const Arguments& args, const Block& block) {{\n{}}}\n", writer.text);

    let constants = [
        ("ELEMENTS", pass.elements),
        ("RESIDENT", pass.resident()),
        ("PORTS", pass.ports.len().max(1)),
        ("ROW", pass.strides[0]),
        ("PLANE", pass.strides[1]),
        ("SEAT", pass.strides[2]),
        ("ROOM_LENGTH", pass.room()),
        ("THREAD_POINTS", plan.point_count() / pass.tasks().iter().product::<usize>()),
        ("COEFFICIENTS", plan.coefficient_count()),
        ("MASKED", usize::from(!plan.fixed.is_empty() && pass.work != Work::Store)),
    ];
    let source = Source::new::<T>("apply_operator", pass.threads, &[include_str!("operator.cu")]);
    let source = constants.into_iter().fold(source, |source, (name, value)| source.define(name, value));
    (
        source.with_room(usize::from(pass.is_shared()) * pass.room() * size_of::<T>()).followed_by(text),
        writer.tables.uploaded,
    )
}

pub fn stages<'a>(pass: &Pass<'a>) -> impl Iterator<Item = (&'static str, &'a Graph)> {
    let setup = (pass.work != Work::Load).then_some(("set_up", &pass.plan.setup.graph));
    setup.into_iter().chain((pass.work != Work::Store).then_some(("apply", &pass.plan.apply.graph)))
}

pub struct Writer<'a> {
    pub pass: &'a Pass<'a>,
    pub tables: Tables,
    pub text: String,
}

/// Adds a formatted line, whose arguments may use the writer.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.text.extend(["  ", &line, "\n"]);
    }};
}
pub(super) use emit;

/// The results along y that come from one along z. The first has its slot: an identity, if there is one.
fn children<'a>(tree: &Tree<'a>, parent: usize) -> Vec<(usize, &'a Table)> {
    let mut own: Vec<_> =
        tree.y.iter().enumerate().filter(|(_, y)| y.0 == parent).map(|(k, y)| (k, y.1)).collect();
    own.sort_by_key(|(_, table)| !table.is_identity());
    own
}

impl<'a> Writer<'a> {
    pub fn ports(&self, outputs: bool) -> impl Iterator<Item = (usize, &'a Port<'a>)> + use<'a> {
        self.pass.ports.iter().enumerate().filter(move |(_, port)| (port.role == Role::Output) == outputs)
    }

    /// The ports whose lines along z pass through the room.
    fn indirect(&self, outputs: bool) -> impl Iterator<Item = (usize, &'a Port<'a>)> + use<'a> {
        self.ports(outputs).filter(|(_, port)| port.way != Way::Direct)
    }

    fn process(&mut self) {
        let [y, z] = self.pass.tasks();
        self.indirect(false).for_each(|(k, port)| self.locate(k, port));
        emit!(self, "if (stopped(args.control)) return;");
        if self.pass.work == Work::Load {
            emit!(
                self,
                "each_line<{y}, {z}>(block, [&](Line at) {{ prefetch_stored(args, {}); }});",
                self.task()
            );
        }
        self.indirect(false).for_each(|(k, port)| self.gather(k, port));
        self.phase(|own| own.indirect(false).for_each(|(k, port)| own.along_z(k, port)), true);
        self.phase(|own| own.ports(false).for_each(|(_, port)| own.along_y(port)), true);
        self.at_points();
        self.indirect(true).for_each(|(k, port)| self.locate(k, port));
        self.phase(|own| own.ports(true).for_each(|(_, port)| own.along_y(port)), false);
        self.phase(|own| own.indirect(true).for_each(|(k, port)| own.along_z(k, port)), false);
    }

    /// Puts a barrier after a phase, or before it, unless it is empty.
    fn phase(&mut self, write: impl FnOnce(&mut Self), after: bool) {
        let start = self.text.len();
        write(self);
        if self.text.len() > start {
            self.text.insert_str(if after { self.text.len() } else { start }, "  sync_block();\n");
        }
    }

    /// The number of a thread's line or plane among those of all elements.
    pub fn task(&self) -> String {
        let [y, z] = self.pass.tasks();
        format!("block.first * {} + ((at.element * {z} + at.b) * {y} + at.a)", y * z)
    }

    pub fn is_atomic(&self, port: &Port<'_>) -> bool {
        is_atomic(self.pass.plan, port.field)
    }

    pub fn has_places(&self, port: &Port<'_>) -> bool {
        port.role == Role::Output && !self.is_atomic(port)
    }

    pub fn corners(&self, start: usize) -> String {
        format!(
            "(block.room + {} + at.seat * {} + {start})",
            self.pass.slots_length(),
            self.pass.corner_stride()
        )
    }

    fn locate(&mut self, k: usize, port: &Port<'_>) {
        let Columns { each, rounds, first, .. } = Columns::of(port);
        emit!(self, "Nodes<Map{k}, {}> located_{k}[{rounds}];", port.field.nodes()[2]);
        emit!(
            self,
            "{each} locate<{}>(args.ports[{k}], block, at, {first}, located_{k}[at.round]); }});",
            self.has_places(port)
        );
    }

    fn gather(&mut self, k: usize, port: &Port<'_>) {
        let Columns { each, rounds, first, component } = Columns::of(port);
        emit!(self, "T gathered_{k}[{rounds}][{}];", port.field.nodes()[2]);
        emit!(
            self,
            "{each} gather(args, args.ports[{k}], block, at, {first}, {component}, located_{k}[at.round], gathered_{k}[at.round]); }});"
        );
    }

    fn along_z(&mut self, k: usize, port: &Port<'_>) {
        let (Columns { each, component, .. }, tree) = (Columns::of(port), port.field.tree());
        let ([nx, ny, nz], gathered) = (port.field.nodes(), format!("gathered_{k}[at.round]"));
        let first = match port.way {
            Way::Direct => return,
            Way::Corners(start) => {
                let (width, corners) = (port.field.components() * nx, self.corners(start));
                return emit!(
                    self,
                    "{each} store<{}>({corners} + at.b * {width} + at.a, {gathered}); }});",
                    width * ny
                );
            }
            Way::Slots(first) => first,
        };
        emit!(self, "{each}");
        emit!(self, "  T nodes[{nz}], line[{}];", self.pass.plan.points()[2]);
        for (parent, table) in tree.z.iter().enumerate() {
            let own = if self.pass.by_planes { parent } else { children(&tree, parent)[0].0 };
            let slot = format!("in_slot<Z>(block, {}, at)", first + own);
            if port.role == Role::Output {
                let back = self.tables.contract(&table.transposed(), "line", "nodes", parent > 0);
                emit!(self, "  load<PLANE>({slot}, line); {back}");
            } else {
                let forth = self.tables.contract(table, &gathered, "line", false);
                emit!(self, "  {forth} store<PLANE>({slot}, line);");
            }
        }
        if port.role == Role::Output {
            let atomic = self.is_atomic(port);
            emit!(
                self,
                "  scatter<{atomic}>(args.ports[{k}], block, at, {component}, located_{k}[at.round], nodes);"
            );
        }
        emit!(self, "}});");
    }

    fn along_y(&mut self, port: &Port<'_>) {
        let ([nx, ny, _], tree, [_, y, z]) = (port.field.nodes(), port.field.tree(), self.pass.plan.points());
        let (Way::Slots(first), false) = (port.way, self.pass.by_planes) else { return };
        let families = (0..tree.z.len()).map(|parent| children(&tree, parent));
        let families: Vec<_> =
            families.filter(|family| family.iter().any(|(_, table)| !table.is_identity())).collect();
        if families.is_empty() {
            return;
        }
        let slot = |own: usize| format!("in_slot<Y>(block, {}, at)", first + own);
        emit!(self, "each_line<{}, {z}, false>(block, [&](Line at) {{", port.field.components() * nx);
        emit!(self, "  T nodes[{ny}], line[{y}];");
        for family in &families {
            if port.role == Role::Output {
                for (k, &(own, table)) in family.iter().enumerate() {
                    let back = self.tables.contract(&table.transposed(), "line", "nodes", k > 0);
                    emit!(self, "  load<ROW>({}, line); {back}", slot(own));
                }
                emit!(self, "  store<ROW>({}, nodes);", slot(family[0].0));
            } else {
                emit!(self, "  load<ROW>({}, nodes);", slot(family[0].0));
                for &(own, table) in family.iter().filter(|(_, table)| !table.is_identity()) {
                    let forth = self.tables.contract(table, "nodes", "line", false);
                    emit!(self, "  {forth} store<ROW>({}, line);", slot(own));
                }
            }
        }
        emit!(self, "}});");
    }
}

/// The pieces of text for a field's lines along z. Neighbouring threads take a node's components.
struct Columns {
    /// Opens the work on each.
    each: String,
    rounds: String,
    /// A line's first node.
    first: String,
    component: String,
}

impl Columns {
    fn of(port: &Port<'_>) -> Self {
        let ([nx, ny, _], components) = (port.field.nodes(), port.field.components());
        Self {
            each: format!("each_line<{}, {ny}>(block, [&](Line at) {{", components * nx),
            rounds: format!("ROUNDS({})", components * nx * ny),
            first: format!("at.a / {components} + {nx} * at.b"),
            component: format!("at.a % {components}"),
        }
    }
}
