//! Decides which family of ranges, like `step 0` to `step 39`, marks the program's steps, and which other ranges are
//! phases within a step.

use serde::{Deserialize, Serialize};

use super::class::Class;
use super::families::FamilyShape;
use super::slots::{Slot, Slots};
use crate::model::naming::{FamilyName, family_key};

/// Steps must hold this share of the GPUs' work. Start-up can take much of a run, so a range called a step needs less.
const LEAST_WORK_IN_STEPS: f64 = 0.5;
const LEAST_WORK_IN_NAMED_STEPS: f64 = 0.1;
/// A family can be the steps only if it launches this share of the work of the candidate that launches most.
const NEARLY_AS_MUCH: f64 = 0.75;
/// Fewer occurrences are more likely stages of the program than its steps.
const ENOUGH_FOR_A_PATTERN: u64 = 5;
/// A range with this much of the steps' time and work only wraps the phases, as `main` or `train_step` does.
const WRAPPER_SHARE: f64 = 0.9;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepFamily {
    /// The key is the same in every process.
    pub key: String,
    pub name: FamilyName,
    /// The position of the number in its texts that counts the steps. Without one, they are counted from 1.
    pub counter: Option<usize>,
    /// Whether `--range` finds a step by its number.
    pub is_nameable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RangeKind {
    Step,
    Wrapper,
    Operator,
    Plain,
}

#[derive(Clone, Copy)]
pub struct RangeRole {
    pub kind: RangeKind,
    pub name: Slot,
    /// The name that the range has when it is a phase.
    pub phase: Slot,
}

pub struct RangeRoles {
    pub by_family: Vec<RangeRole>,
    pub steps: Option<StepFamily>,
    /// The key of a family that marks the steps of another stage, which no budget covers.
    pub other_steps: Option<String>,
    /// Whether several threads take steps, say one for each GPU. The steps' ordinals then say nothing of one GPU's
    /// order.
    pub has_steps_on_several_threads: bool,
}

impl RangeRoles {
    /// `work` is the time of all the process's kernels and copies. The user may have `named` what marks the steps.
    pub fn of(shapes: &[FamilyShape], work: u128, named: Option<&str>, slots: &mut Slots<'_>) -> Self {
        let steps = named.map_or_else(|| step_family(shapes, work), |named| named_family(shapes, named));
        let (whole_host, whole_work) = steps.map_or((0, work), |steps| (steps.host, steps.work));
        let is_most = |part: u128, whole: u128| part as f64 >= WRAPPER_SHARE * whole as f64;
        let role = |shape: &FamilyShape| {
            let kind = match () {
                () if steps.is_some_and(|steps| steps.key == shape.key) => RangeKind::Step,
                () if shape.is_operator => RangeKind::Operator,
                () if shape.has_children
                    && is_most(shape.host, whole_host)
                    && is_most(shape.work, whole_work) =>
                {
                    RangeKind::Wrapper
                }
                () => RangeKind::Plain,
            };
            // The backward pass is many ranges like `autograd::engine::evaluate_function: MulBackward0`.
            let phase = shape
                .key
                .split_once(": ")
                .filter(|_| shape.is_operator)
                .map_or(&*shape.key, |(phase, _)| phase);
            RangeRole {
                kind,
                name: slots.of_text(Class::Range, &shape.key),
                phase: slots.of_text(Class::Range, phase),
            }
        };
        let describe = |shape: &FamilyShape| StepFamily {
            key: shape.key.to_string(),
            name: shape.name.clone(),
            counter: shape.counter(),
            is_nameable: shape.counter().is_some() || (shape.thread.is_some() && !is_shadowed(shape, shapes)),
        };
        let is_other_steps =
            |shape: &&FamilyShape| steps.is_some_and(|steps| are_steps_of_another_stage(shape, steps));
        Self {
            other_steps: shapes.iter().find(is_other_steps).map(|shape| shape.key.to_string()),
            by_family: shapes.iter().map(role).collect(),
            steps: steps.map(describe),
            has_steps_on_several_threads: steps.is_some_and(|steps| steps.thread.is_none()),
        }
    }
}

/// Steps hold most of the work, but so may epochs and layers. Among those families, this prefers one that is called a
/// step, then one that occurs more than a few times, and then the outermost.
fn step_family(shapes: &[FamilyShape], work: u128) -> Option<&FamilyShape> {
    let is_called = |shape: &FamilyShape, word| shape.key.to_lowercase().contains(word);
    let is_candidate = |shape: &&FamilyShape| {
        let (least_count, least_work) = match is_called(shape, "step") {
            _ if is_step_of_vllm(&shape.key) => (1, LEAST_WORK_IN_NAMED_STEPS),
            // PyTorch says where its steps are, however much work from before them has leaked into the trace.
            _ if shape.key.starts_with("ProfilerStep#") => (1, 0.0),
            // A profiler is often told to record a single step.
            true => (if shape.counter().is_some() { 1 } else { 2 }, LEAST_WORK_IN_NAMED_STEPS),
            false => (2, LEAST_WORK_IN_STEPS),
        };
        !shape.is_operator && shape.count >= least_count && shape.work as f64 > least_work * work as f64
    };
    let candidates = || shapes.iter().filter(is_candidate);
    let most = candidates().map(|shape| shape.work).max()?;
    let preference = |shape: &&FamilyShape| {
        let is_rare = shape.count < ENOUGH_FOR_A_PATTERN && !is_called(shape, "iter");
        (!is_called(shape, "step"), is_called(shape, "epoch"), is_rare, shape.count, !shape.host)
    };
    candidates().filter(|shape| shape.work as f64 >= NEARLY_AS_MUCH * most as f64).min_by_key(preference)
}

/// They are called like `execute_context_1(512)_generation_0(0)`, and in some versions have a count before `context`.
fn is_step_of_vllm(name: &str) -> bool {
    name.starts_with("execute_") && name.contains("_context_") && name.contains("_generation_")
}

/// A server marks its steps like `step[EXTEND bs=8]` and `step[DECODE bs=8]`, which differ after their first word.
fn are_steps_of_another_stage(shape: &FamilyShape, steps: &FamilyShape) -> bool {
    let first_word = |shape: &FamilyShape| {
        shape.key.split(|letter: char| !letter.is_alphabetic()).next().map(str::to_lowercase)
    };
    shape.key != steps.key
        && shape.work as f64 > LEAST_WORK_IN_NAMED_STEPS * steps.work as f64
        && [shape, steps].iter().all(|shape| first_word(shape).is_some_and(|word| word == "step"))
}

/// A family may be named by one of its texts, as the tables show it, or without the number at its end.
fn named_family<'a>(shapes: &'a [FamilyShape], named: &str) -> Option<&'a FamilyShape> {
    let mut key = String::new();
    family_key(named, &mut key);
    let is_named = |shape: &&FamilyShape| {
        let name = shape.name.to_string();
        *shape.key == key
            || name == named
            || name.trim_end_matches(|letter: char| !letter.is_alphabetic()) == named
    };
    shapes.iter().find(is_named)
}

/// Whether the program recorded texts like `NAME#3`, which `--range` would pick in place of this family's third range.
fn is_shadowed(shape: &FamilyShape, shapes: &[FamilyShape]) -> bool {
    let mut key = String::new();
    family_key(&format!("{}#3", shape.key), &mut key);
    shapes.iter().any(|other| *other.key == key)
}
