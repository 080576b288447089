//! What one kernel does of a plan, and how its block is laid out.

use ceed_core::Scatter;
use ceed_core::backend::{Field, Plan, Table};

use super::tables::{blend_sum, is_small};
use crate::{Properties, STATIC_SHARED};

/// The limits on a thread's registers that are worth trying: below each, more warps fit a multiprocessor.
const REGISTER_STEPS: [usize; 6] = [64, 80, 96, 128, 168, 255];

/// Which stages a kernel runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// The setup stage, into memory.
    Store,
    /// The apply stage, from there.
    Load,
    /// Both.
    Fused,
}

/// How a field's lines along x reach their threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// Through the slots from this one on, one for each result along y; or along z, for planes.
    Slots(usize),
    /// As the element's corners, from this many scalars into those of each element.
    Corners(usize),
    /// From the vector, since an element is one line.
    Direct,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Setup,
    Input,
    Output,
}

/// A field, as a kernel's arguments list it.
pub struct Port<'a> {
    pub field: &'a Field,
    pub role: Role,
    pub way: Way,
}

pub struct Pass<'a> {
    pub plan: &'a Plan,
    pub work: Work,
    pub ports: Vec<Port<'a>>,
    /// Whether a thread takes a plane of points, and not a line.
    pub by_planes: bool,
    /// The strides of a slot's rows, planes and elements.
    pub strides: [usize; 3],
    pub slots: usize,
    /// The scalars of an element's corners.
    pub corners: usize,
    pub elements: usize,
    pub threads: usize,
    /// The most that a thread should take: one of the steps.
    pub registers: usize,
    device: &'a Properties,
    scalar: usize,
}

fn step_from(registers: usize) -> Option<usize> {
    REGISTER_STEPS.into_iter().find(|&step| step >= registers)
}

/// Atomic additions cannot orient.
pub fn is_atomic(plan: &Plan, field: &Field) -> bool {
    plan.scatter == Scatter::Atomic && field.map.bands() == 0
}

/// The fields of a kernel, in the order of its ports.
pub fn fields(plan: &Plan, work: Work) -> impl Iterator<Item = (Role, &Field)> {
    let all =
        [(Role::Setup, &plan.setup.inputs), (Role::Input, &plan.apply.inputs), (Role::Output, &plan.outputs)];
    let is_used = move |role: Role| work == Work::Fused || (role == Role::Setup) == (work == Work::Store);
    all.into_iter()
        .filter(move |&(role, _)| is_used(role))
        .flat_map(|(role, fields)| fields.iter().map(move |field| (role, field)))
}

/// Whether an element is a single line.
fn is_flat(plan: &Plan, work: Work) -> bool {
    let mut terms = fields(plan, work).flat_map(|(_, field)| &field.terms);
    plan.points()[1..] == [1, 1] && terms.all(|term| term.factors[1..].iter().all(Table::is_identity))
}

/// Whether a field has two nodes a side, and linear functions between them.
pub fn is_blended(field: &Field) -> bool {
    let blends = |table: &Table| blend_sum(table).is_some() || table.values() == [1.0];
    field.terms.iter().flat_map(|term| &term.factors).all(blends)
}

/// The scalars in one plane of all fields.
fn plane_length(plan: &Plan, work: Work) -> usize {
    let plane =
        |field: &Field| field.components() * field.tree().z.len() * field.nodes()[0] * field.nodes()[1];
    fields(plan, work).map(|(_, field)| plane(field)).sum()
}

/// Whether planes are small enough for a thread's registers.
pub fn suits_planes(plan: &Plan, work: Work, scalar: usize) -> bool {
    (2..=4).contains(&plan.points()[1]) && scalar * plane_length(plan, work) <= 640
}

impl<'a> Pass<'a> {
    pub fn new(plan: &'a Plan, work: Work, by_planes: bool, scalar: usize, device: &'a Properties) -> Self {
        let ([points_x, points_y, points_z], is_flat) = (plan.points(), is_flat(plan, work));
        let across = if by_planes { 1 } else { points_y };
        let (mut extents, mut slots, mut corners) = ([1, across], [0; 2], 0);
        let mut ports = Vec::new();
        // The scalars that a thread holds along x.
        let mut held = [0; 2];
        for (role, field) in fields(plan, work) {
            let (side, tree, [nx, ny, _]) = (usize::from(role == Role::Output), field.tree(), field.nodes());
            let way = if is_flat {
                Way::Direct
            } else if role != Role::Output && is_blended(field) {
                corners += field.map.layout().block_len();
                Way::Corners(corners - field.map.layout().block_len())
            } else {
                let (width, own) =
                    (field.components() * nx, if by_planes { tree.z.len() } else { tree.y.len() });
                (extents[0], extents[1]) = (extents[0].max(width), extents[1].max(ny));
                // A thread has read its lines along x before it writes any, so outputs take the inputs' slots.
                slots[side] += own;
                Way::Slots(slots[side] - own)
            };
            let port = Port { field, role, way };
            match field.terms.iter().all(|term| port.is_ahead(&term.factors[0])) {
                true => held[side] += field.components() * field.terms.len() * points_x,
                false => held = held.map(|held| held + field.components() * tree.y.len() * nx),
            }
            ports.push(port);
        }
        // Odd strides keep neighbouring threads in different banks.
        let row = extents[0] | 1;
        let plane = (row * extents[1]) | usize::from(by_planes);
        let scalars = held[0].max(held[1])
            + usize::from(by_planes) * plane_length(plan, work)
            + 3 * plan.coefficient_count().min(8);
        // A few spills cost less than fewer warps do, so this is a fifth below what the values take.
        let registers = (scalars * scalar / 4 + 16) * 4 / 5;
        let mut pass = Self {
            plan,
            work,
            ports,
            by_planes,
            strides: [row, plane, plane * points_z],
            slots: slots[0].max(slots[1]),
            corners,
            elements: 1,
            threads: 0,
            registers: step_from(registers).unwrap_or(255),
            device,
            scalar,
        };

        // The fullest small block; else one element.
        let (tasks, fitting) = (across * points_z, STATIC_SHARED / (scalar * pass.room()).max(1));
        let choice = |threads: usize| {
            let elements = (threads / tasks).min(fitting).max(1);
            (elements, (elements * tasks).next_multiple_of(device.warp).min(256))
        };
        let fullness = |&(elements, threads): &(usize, usize)| (100 * elements * tasks / threads).min(90);
        (pass.elements, pass.threads) =
            [128, 64].map(choice).into_iter().max_by_key(fullness).unwrap_or_default();
        pass
    }

    /// The blocks that a multiprocessor should hold, which bounds the registers that the compiler takes.
    pub fn resident(&self) -> usize {
        let by_room = self.device.max_shared / (self.scalar * self.room() + 1024);
        let by_registers = (64 << 10) / (self.registers * self.threads);
        by_registers.min(if self.is_shared() { by_room } else { 2 }).clamp(1, 16)
    }

    /// Raises the limit on registers until a block less is resident. False if that cannot be.
    pub fn relax(&mut self) -> bool {
        let before = self.resident();
        while let Some(step) = step_from(self.registers + 1).filter(|_| self.resident() == before) {
            self.registers = step;
        }
        self.resident() < before
    }

    /// Whether the room fits in shared memory.
    pub fn is_shared(&self) -> bool {
        self.room() * self.scalar <= self.device.max_shared
    }

    /// The tasks of an element along y and z, each of which is a line or a plane.
    pub fn tasks(&self) -> [usize; 2] {
        [if self.by_planes { 1 } else { self.plan.points()[1] }, self.plan.points()[2]]
    }

    /// The scalars of all slots.
    pub fn slots_length(&self) -> usize {
        self.elements * self.slots * self.strides[2]
    }

    /// The distance between two elements' corners, which keeps them in different banks.
    pub fn corner_stride(&self) -> usize {
        if self.corners == 0 { 0 } else { self.corners | 1 }
    }

    /// The scalars of a block's room.
    pub fn room(&self) -> usize {
        self.slots_length() + self.elements * self.corner_stride()
    }
}

impl Port<'_> {
    /// Whether a table along x is applied to the whole line, apart from the function. Otherwise each point takes
    /// its own row.
    pub fn is_ahead(&self, table: &Table) -> bool {
        !matches!(self.way, Way::Corners(_)) && (is_small(table) || table.is_identity())
    }
}
