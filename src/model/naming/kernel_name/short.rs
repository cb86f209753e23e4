//! Gives each kernel of a job a short name that no other kernel has.
//!
//! Kernels that share a function's name are namesakes. Each first gets the word that says what it runs. Kernels that
//! are still alike are then split at the first word in which they differ, and so on, the more telling kinds of word
//! first. A kernel's name shows the words at which it was split from the others.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::function::{Function, list_items};
use super::mangled;
use super::user_code::user_code_name;
use super::words::{Words, is_word_character, lambda_name, word_length};
use crate::support::sorting::ColdSort;

/// Template arguments as short as `<float, 64, 2>` read better whole than in part.
const LONGEST_WHOLE_TEMPLATE: usize = 24;
/// With more or longer parts, a name is no easier to read than a variant's number.
const MOST_PARTS: usize = 8;
const LONGEST_PART: usize = 96;

/// Returns the short name of each of `names`. Different names get different short names, whatever their order.
pub fn short_kernel_names(names: &[&str]) -> Vec<String> {
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.cold_sort_by_key(|&index| names[index]);
    let equals: Vec<&[usize]> = order.chunk_by(|&a, &b| names[a] == names[b]).collect();

    let mut kernels: Vec<_> = equals.iter().map(|indices| Kernel::new(names[indices[0]])).collect();
    for namesakes in grouped(kernels.iter_mut(), |kernel| kernel.function.name.clone()) {
        tell_apart(namesakes);
    }
    let mut distinct: Vec<_> = kernels.iter().map(Kernel::short_name).collect();
    number_variants(&mut distinct);

    let mut short = vec![String::new(); names.len()];
    for (indices, name) in equals.into_iter().zip(distinct) {
        indices.iter().for_each(|&index| short[index].clone_from(&name));
    }
    short
}

struct Kernel<'a> {
    function: Function<'a>,
    /// What follows the function's name, if the name is mangled.
    mangled: Option<&'a str>,
    /// The words are only read if the kernel has namesakes.
    words: Words<'a>,
    /// The parameters are only split if the template arguments do not tell the kernel from its namesakes.
    parameters: OnceCell<Vec<&'a str>>,
    /// In all kinds before this one, the kernel agrees with the namesakes that it has not been split from.
    last_split: Kind,
    shown_arguments: Vec<String>,
    shown_parameters: Vec<&'a str>,
}

/// The ways in which namesakes can differ.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Lambda,
    Name,
    NumberType,
    Signature,
    OtherLambda,
    Value,
    /// Anything else in the template arguments, such as a namespace.
    Text,
    Parameter,
}

const MOST_TELLING_FIRST: [Kind; 8] = [
    Kind::Lambda,
    Kind::Name,
    Kind::NumberType,
    Kind::Signature,
    Kind::OtherLambda,
    Kind::Value,
    Kind::Text,
    Kind::Parameter,
];

impl<'a> Kernel<'a> {
    fn new(full: &'a str) -> Self {
        let (name, mangled) = mangled::function_name(full).unzip();
        let plain = |name| Function { name, template: "", parameters: "" };
        let mut function =
            name.map(plain).or_else(|| Function::parse(full)).unwrap_or_else(|| plain(full.to_owned()));
        function.name = user_code_name(full).unwrap_or(function.name);
        Self {
            function,
            mangled,
            words: Words::default(),
            parameters: OnceCell::new(),
            last_split: MOST_TELLING_FIRST[0],
            shown_arguments: Vec::new(),
            shown_parameters: Vec::new(),
        }
    }

    fn read_words(&mut self) {
        self.words = self.mangled.map_or_else(|| Words::of(self.function.template), mangled::words);
    }

    fn list(&self, kind: Kind) -> &[&'a str] {
        match kind {
            Kind::Lambda => self.words.lambda.as_slice(),
            Kind::Name => &self.words.names,
            Kind::NumberType => &self.words.number_types,
            Kind::Signature => &self.words.signatures,
            Kind::OtherLambda => &self.words.other_lambdas,
            Kind::Value => &self.words.values,
            Kind::Text => std::slice::from_ref(&self.function.template),
            Kind::Parameter => self.parameters.get_or_init(|| list_items(self.function.parameters)),
        }
    }

    fn show(&mut self, kind: Kind, part: &'a str) {
        if part.is_empty() || part.len() > LONGEST_PART {
            return;
        }
        match (kind, self.shown_arguments.last_mut()) {
            (Kind::Parameter, _) => self.shown_parameters.push(part),
            (Kind::Lambda, Some(function)) => *function += &format!("::{}", lambda_name(part)),
            (Kind::Lambda | Kind::OtherLambda, _) => self.shown_arguments.push(lambda_name(part)),
            (Kind::Signature, _) => self.shown_arguments.push(format!("lambda{part}")),
            // An enumerator is recorded like `Mode)1`, or mangled like `ModeE1`.
            (Kind::Value, _) if let Some((enumeration, number)) = part.rsplit_once([')', 'E']) => {
                self.shown_arguments.push(format!("{enumeration}={number}"));
            }
            _ => self.shown_arguments.push(part.to_owned()),
        }
    }

    fn short_name(&self) -> String {
        let mut name = self.function.name.clone();
        if !self.shown_arguments.is_empty() {
            name += &format!("<{}>", self.shown_arguments.join(", "));
        }
        if !self.shown_parameters.is_empty() {
            name += &format!("({})", self.shown_parameters.join(", "));
        }
        name
    }
}

/// The groups of more than one kernel that have the same key.
fn grouped<'k, 'a, K: Ord>(
    kernels: impl IntoIterator<Item = &'k mut Kernel<'a>>,
    mut key: impl FnMut(&mut Kernel<'a>) -> K,
) -> Vec<Vec<&'k mut Kernel<'a>>> {
    let mut groups: BTreeMap<K, Vec<_>> = BTreeMap::new();
    for kernel in kernels {
        groups.entry(key(kernel)).or_default().push(kernel);
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}

fn tell_apart(mut namesakes: Vec<&mut Kernel<'_>>) {
    namesakes.iter_mut().for_each(|kernel| kernel.read_words());
    let mut alike = if has_short_templates(&namesakes) {
        grouped(namesakes, |kernel| {
            let template = kernel.function.template;
            kernel.show(Kind::Text, sole_argument_list(template).unwrap_or_default());
            template
        })
    } else {
        split_by_subject(namesakes)
    };
    for _ in 1..MOST_PARTS {
        alike = alike.into_iter().flat_map(split_at_first_difference).collect();
    }
}

fn has_short_templates(namesakes: &[&mut Kernel<'_>]) -> bool {
    let is_short = |kernel: &&mut Kernel<'_>| {
        let list = sole_argument_list(kernel.function.template);
        kernel.words.lambda.is_none() && list.is_some_and(|list| list.len() <= LONGEST_WHOLE_TEMPLATE)
    };
    namesakes.iter().all(is_short)
}

/// Returns `float, 4` for `<float, 4>`, and `None` for `<int>::run<2>`, which has two lists.
fn sole_argument_list(template: &str) -> Option<&str> {
    let list = template.strip_prefix('<')?.strip_suffix('>')?;
    (!list.contains(">::")).then_some(list.trim_end())
}

/// A kernel's subject is the function that holds its lambda, or else its first name that not all namesakes have.
fn split_by_subject<'k, 'a>(namesakes: Vec<&'k mut Kernel<'a>>) -> Vec<Vec<&'k mut Kernel<'a>>> {
    let common = common_names(&namesakes);
    grouped(namesakes, |kernel| {
        let distinctive_name =
            || kernel.words.names.iter().find(|name| !common.contains(*name)).map(|name| name.to_string());
        let subject = kernel.words.enclosing_function.clone().or_else(distinctive_name);
        kernel.shown_arguments.extend(subject.clone());
        subject
    })
}

fn common_names<'a>(namesakes: &[&mut Kernel<'a>]) -> HashSet<&'a str> {
    // Each name of the first kernel is mapped to the number of consecutive kernels that have it.
    let mut streaks: HashMap<&str, usize> = namesakes[0].words.names.iter().map(|&name| (name, 0)).collect();
    for (index, kernel) in namesakes.iter().enumerate() {
        for name in &kernel.words.names {
            if let Some(streak) = streaks.get_mut(name)
                && *streak == index
            {
                *streak += 1;
            }
        }
    }
    streaks.into_iter().filter(|&(_, streak)| streak == namesakes.len()).map(|(name, _)| name).collect()
}

/// Returns the groups that are still alike.
fn split_at_first_difference<'k, 'a>(mut alike: Vec<&'k mut Kernel<'a>>) -> Vec<Vec<&'k mut Kernel<'a>>> {
    let difference = |kind| Some((kind, first_difference(alike.iter().map(|kernel| kernel.list(kind)))?));
    let mut kinds = MOST_TELLING_FIRST.into_iter().skip_while(|&kind| kind != alike[0].last_split);
    let Some((kind, position)) = kinds.find_map(difference) else { return Vec::new() };
    alike.iter_mut().for_each(|kernel| kernel.last_split = kind);
    if kind == Kind::Text {
        return split_by_text(alike);
    }
    grouped(alike, |kernel| {
        let part = kernel.list(kind).get(position).copied();
        kernel.show(kind, part.unwrap_or_default());
        part
    })
}

/// Shows the word at the first byte in which the template arguments differ.
fn split_by_text<'k, 'a>(alike: Vec<&'k mut Kernel<'a>>) -> Vec<Vec<&'k mut Kernel<'a>>> {
    let position =
        first_difference(alike.iter().map(|kernel| kernel.function.template.as_bytes())).unwrap_or(0);
    grouped(alike, |kernel| {
        let template = kernel.function.template;
        let position = template.floor_char_boundary(position);
        let start = template[..position].trim_end_matches(is_word_character).len();
        let end = position + word_length(&template[position..]);
        // A blank, a `*` or a `&` is shown with the words around it, as in `float const*`.
        let is_part = |c| is_word_character(c) || matches!(c, ' ' | '*' | '&');
        let end = template.len() - template[end..].trim_start_matches(is_part).len();
        let part = template[start..end].trim();
        kernel.show(Kind::Text, part);
        part
    })
}

/// The first position at which the lists do not all agree.
fn first_difference<'l, T: PartialEq + 'l>(mut lists: impl Iterator<Item = &'l [T]>) -> Option<usize> {
    let first = lists.next()?;
    let mut least = None;
    for list in lists {
        let limit = least.unwrap_or(usize::MAX);
        let shared = first.iter().zip(list).take(limit).take_while(|(a, b)| a == b).count();
        if shared < first.len().max(list.len()) {
            least = Some(shared);
        }
    }
    least
}

/// Numbers the kernels that differ in nothing readable, as a last resort.
fn number_variants(names: &mut [String]) {
    let mut uses: HashMap<String, usize> = HashMap::default();
    for name in names.iter() {
        *uses.entry(name.clone()).or_default() += 1;
    }
    let mut last_numbers: HashMap<String, usize> = HashMap::default();
    for name in names.iter_mut().filter(|name| uses[name.as_str()] > 1) {
        let number = last_numbers.entry(name.clone()).or_default();
        *name = loop {
            *number += 1;
            let variant = format!("{name} (variant {number})");
            if !uses.contains_key(&variant) {
                break variant;
            }
        };
    }
}
