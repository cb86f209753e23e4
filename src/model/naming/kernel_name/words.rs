//! Sorts the words in a kernel's template arguments by how much they tell a reader.

use std::ops::Range;

use super::function::bracketed_length;

/// Whether PyTorch, Kokkos or AMReX wraps this around the code that a kernel runs. The word inside says more.
fn is_wrapper(word: &str) -> bool {
    word.starts_with("gpu_kernel_impl")
        || word.starts_with("ParallelFor")
        || matches!(word, "AUnaryFunctor" | "BUnaryFunctor" | "BinaryFunctor" | "ReduceOp" | "func_wrapper_t")
        || matches!(word, "ParallelReduce" | "ParallelScan" | "CombinedFunctorReducer" | "array" | "Array")
}

fn is_number_type(word: &str) -> bool {
    matches!(word, "bool" | "char" | "short" | "int" | "long" | "signed" | "unsigned" | "float" | "double")
        || matches!(word, "complex" | "Half" | "half" | "__half" | "_Float16")
        || matches!(word, "BFloat16" | "__hip_bfloat16" | "hip_bfloat16" | "__bf16")
        || word.starts_with("Float8_")
}

/// The words of a template, by kind. Each list is in the order of the text, and has no namespaces.
#[derive(Default)]
pub struct Words<'a> {
    /// The function in which the kernel's body was written as a lambda, with its class: `Castro::advance`.
    /// Wrappers hold that lambda in their own template arguments, so it is the first in the text.
    pub enclosing_function: Option<String>,
    /// The number of the body's lambda, as the demangler wrote it.
    pub lambda: Option<&'a str>,
    pub other_lambdas: Vec<&'a str>,
    /// The parameters of each lambda. Lambdas are numbered apart for each signature.
    pub signatures: Vec<&'a str>,
    /// Functors, tags and policies.
    pub names: Vec<&'a str>,
    pub number_types: Vec<&'a str>,
    pub values: Vec<&'a str>,
}

/// The last two parts of the qualified name that is being read.
#[derive(Clone, Copy, Default)]
struct Path<'a> {
    scope: &'a str,
    last: &'a str,
}

impl<'a> Words<'a> {
    pub fn of(template: &'a str) -> Self {
        let mut words = Self::default();
        let mut path = Path::default();
        let mut outer_paths = Vec::new();
        let mut rest = template;
        while let Some(c) = rest.chars().next() {
            let mut length = c.len_utf8();
            match c {
                '<' => outer_paths.push(std::mem::take(&mut path)),
                '>' => path = outer_paths.pop().unwrap_or_default(),
                ',' => path = Path::default(),
                '{' | '\'' | '$' if let Some(lambda) = Lambda::parse(rest) => {
                    length = lambda.length;
                    words.add_lambda(&lambda, path);
                }
                '(' if let Some(enumerator) = enumerator(rest) => {
                    length = enumerator.end;
                    words.values.push(&rest[enumerator]);
                }
                // The parameters of an enclosing function mostly repeat its template arguments.
                '(' | '[' | '{' => length = bracketed_length(rest).unwrap_or(rest.len()),
                '-' | '0'..='9' => {
                    length += word_length(&rest[1..]);
                    words.values.push(rest[..length].trim_end_matches(['u', 'l']));
                }
                _ if is_word_character(c) => length = words.add_word(rest, &mut path),
                _ => {}
            }
            rest = &rest[length..];
        }
        words.number_types.dedup();
        words
    }

    /// Takes the word at the start of `text`, and returns its length.
    fn add_word(&mut self, text: &'a str, path: &mut Path<'a>) -> usize {
        let (word, after) = text.split_at(word_length(text));
        match word {
            "const" | "operator" | "void" => {}
            "true" | "false" => self.values.push(word),
            _ if is_number_type(word) => {
                let length = number_type_length(text);
                self.number_types.push(&text[..length]);
                return length;
            }
            _ => {
                *path = Path { scope: path.last, last: word };
                if !after.starts_with("::") && !is_wrapper(word) {
                    self.names.push(word);
                }
            }
        }
        word.len()
    }

    fn add_lambda(&mut self, lambda: &Lambda<'a>, path: Path<'a>) {
        self.signatures.push(lambda.signature);
        self.number_types
            .extend(lambda.signature.split(|c| !is_word_character(c)).filter(|word| is_number_type(word)));
        if self.lambda.is_some() || path.last.is_empty() || is_wrapper(path.last) {
            self.other_lambdas.push(lambda.number);
            return;
        }
        self.lambda = Some(lambda.number);
        // By custom a class has a capital, and a namespace has none.
        let is_method = path.scope.starts_with(char::is_uppercase);
        self.enclosing_function =
            Some(if is_method { format!("{}::{}", path.scope, path.last) } else { path.last.to_owned() });
    }
}

/// GNU's demangler writes `{lambda(int)#2}`, and LLVM's `'lambda0'(int)`. Clang names some lambdas like `$_1`.
struct Lambda<'a> {
    /// The lambda's number, like `#2`, `'lambda0'` or `$_1`.
    number: &'a str,
    /// The lambda's parameters, like `(int)`.
    signature: &'a str,
    length: usize,
}

impl<'a> Lambda<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        if let Some(rest) = text.strip_prefix("$_") {
            let length = "$_".len() + word_length(rest);
            return Some(Self { number: &text[..length], signature: "", length });
        }
        if text.starts_with("{lambda") {
            let length = bracketed_length(text)?;
            let inside = &text["{lambda".len()..length - 1];
            let (signature, number) = inside.split_at(inside.rfind('#')?);
            return Some(Self { number, signature, length });
        }
        let digits = text.strip_prefix("'lambda")?;
        let rest = digits[word_length(digits)..].strip_prefix('\'')?;
        let number = &text[..text.len() - rest.len()];
        let signature =
            if rest.starts_with('(') { &rest[..bracketed_length(rest).unwrap_or(rest.len())] } else { "" };
        Some(Self { number, signature, length: number.len() + signature.len() })
    }
}

/// Finds `Mode)1` in a text that starts like `(ns::Mode)1`.
fn enumerator(text: &str) -> Option<Range<usize>> {
    let number = text[1..].trim_start_matches(|c| is_word_character(c) || c == ':').strip_prefix(')')?;
    let number_start = text.len() - number.len();
    let start = text[..number_start].rfind([':', '('])? + 1;
    number.starts_with(|c: char| c.is_ascii_digit()).then(|| start..number_start + word_length(number))
}

/// Returns a name like `lambda#2`, whichever demangler wrote the number.
pub fn lambda_name(number: &str) -> String {
    match number.strip_prefix("'lambda").map(|rest| rest.trim_end_matches('\'')) {
        Some("") => "lambda#1".to_owned(),
        Some(digits) if let Ok(index) = digits.parse::<u32>() => format!("lambda#{}", u64::from(index) + 2),
        None if number.starts_with('#') => format!("lambda{number}"),
        _ => number.to_owned(),
    }
}

pub fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()
}

pub fn word_length(text: &str) -> usize {
    text.bytes().position(|byte| !is_word_character(byte.into())).unwrap_or(text.len())
}

/// A type such as `unsigned long long` is one word.
fn number_type_length(text: &str) -> usize {
    let mut length = word_length(text);
    while let Some(next) = text[length..].strip_prefix(' ')
        && is_number_type(&next[..word_length(next)])
    {
        length += 1 + word_length(next);
    }
    length
}
