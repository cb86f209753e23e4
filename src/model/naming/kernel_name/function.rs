//! Finds the function's name, template arguments and parameters in a demangled name.

pub const ANONYMOUS: &str = "(anonymous namespace)";
const CALL_OPERATOR: &str = "operator()";

/// The parts of `void ns::S<int>::run<2>(int, float)`.
pub struct Function<'a> {
    /// In the example, this is `ns::S::run`.
    pub name: String,
    /// This reaches from the first template argument to the last: `<int>::run<2>` in the example.
    pub template: &'a str,
    /// In the example, this is `int, float`.
    pub parameters: &'a str,
}

impl<'a> Function<'a> {
    /// Gives `None` for a name that is not C++, or was cut off.
    pub fn parse(full: &'a str) -> Option<Self> {
        if !full.contains(['(', '<']) {
            return None;
        }
        let mut name = String::new();
        let mut template_start = None;
        let mut template = "";
        let mut parameters = "";
        let mut at = 0;
        while let Some(c) = full[at..].chars().next() {
            let rest = &full[at..];
            let mut length = c.len_utf8();
            match c {
                _ if let Some(part) =
                    [ANONYMOUS, CALL_OPERATOR].into_iter().find(|part| rest.starts_with(part)) =>
                {
                    length = part.len();
                    name.push_str(part);
                }
                // A lambda is named like `{lambda(int)#1}`.
                '{' => {
                    length = bracketed_length(rest)?;
                    name.push_str(&rest[..length]);
                }
                '<' => {
                    length = bracketed_length(rest)?;
                    template = &full[*template_start.get_or_insert(at)..at + length];
                }
                '(' => {
                    length = bracketed_length(rest)?;
                    parameters = &rest[1..length - 1];
                }
                '[' => length = bracketed_length(rest)?,
                ' ' if is_qualifier(rest) => break,
                ' ' if rest.starts_with(" const::") => length = " const".len(),
                // What stands before a blank is the return type.
                ' ' => {
                    name.clear();
                    template_start = None;
                    template = "";
                }
                _ => name.push(c),
            }
            at += length;
        }
        (!name.is_empty()).then_some(Self { name, template, parameters })
    }
}

/// Whether `rest` is one of the suffixes that a demangler puts after the parameters.
fn is_qualifier(rest: &str) -> bool {
    [" [clone ", " (."].iter().any(|start| rest.starts_with(start)) || rest == " const"
}

/// The length of `text` up to and with the bracket that closes its first character.
pub fn bracketed_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut angles = 0_usize;
    let mut brackets = 0_usize;
    for (at, byte) in bytes.iter().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
            // Inside other brackets, `<` and `>` may be comparisons.
            b'<' if brackets == 0 => angles += 1,
            b'>' if brackets == 0 && !bytes[..at].ends_with(b"-") => angles = angles.saturating_sub(1),
            _ => continue,
        }
        if angles == 0 && brackets == 0 {
            return Some(at + 1);
        }
    }
    None
}

/// Splits a list at the commas outside brackets.
pub fn list_items(list: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut at = 0;
    while let Some(byte) = list.as_bytes().get(at) {
        match byte {
            b'<' | b'(' | b'[' | b'{' => at += bracketed_length(&list[at..]).unwrap_or(list.len()),
            b',' => {
                items.push(list[start..at].trim());
                at += 1;
                start = at;
            }
            _ => at += 1,
        }
    }
    items.push(list[start..].trim());
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_what_stands_outside_brackets() {
        for (full, name) in [
            ("transpose(int*, int*, int)", "transpose"),
            ("void at::native::k<4, F<float>, A<char*, 3> >(int, F<float>)", "at::native::k"),
            (
                "void at::(anonymous namespace)::k<(1>2), {lambda(int)#1}>(void (*)(int))",
                "at::(anonymous namespace)::k",
            ),
            ("unsigned int const* k(int) (.kd)", "k"),
            ("main::{lambda(int)#1}::operator()(int) const", "main::{lambda(int)#1}::operator()"),
            ("S::f() const::{lambda()#1}::operator()() const", "S::f::{lambda()#1}::operator()"),
        ] {
            assert_eq!(Function::parse(full).unwrap().name, name);
        }
    }

    #[test]
    fn the_return_type_is_no_part_of_the_template() {
        let full = "std::enable_if<!(N<2), void>::type ns::S<int>::run<2>(int, A<1, 2>) [clone .kd]";
        let function = Function::parse(full).unwrap();
        assert_eq!(function.name, "ns::S::run");
        assert_eq!(function.template, "<int>::run<2>");
        assert_eq!(list_items(function.parameters), ["int", "A<1, 2>"]);
    }

    #[test]
    fn other_names_are_no_functions() {
        for full in
            ["Cijk_Ailk_Bljk_SB_MT64x64.kd", "fused op 3", "void cut_off<int, flo", "<unknown kernel 3>"]
        {
            assert!(Function::parse(full).is_none(), "{full}");
        }
    }
}
