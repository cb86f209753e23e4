//! Shortens a demangled C++ kernel name to the qualified name of the function.

const ANONYMOUS: &str = "(anonymous namespace)";
const CALL_OPERATOR: &str = "operator()";

/// Drops the return type, template arguments and call arguments. A name that is not C++ stays as it is.
pub fn short(full: &str) -> String {
    let mut kept = String::new();
    let (mut angles, mut brackets) = (0_usize, 0_usize);
    let mut rest = full;
    while let Some(c) = rest.chars().next() {
        let outermost = angles == 0 && brackets == 0;
        let mut token = &rest[..c.len_utf8()];
        match c {
            '(' if outermost && rest.starts_with(ANONYMOUS) => {
                token = ANONYMOUS;
                kept.push_str(token);
            }
            'o' if outermost && rest.starts_with(CALL_OPERATOR) => {
                token = CALL_OPERATOR;
                kept.push_str(token);
            }
            // A lambda is named like `{lambda(int)#1}`.
            '{' if outermost && let Some(end) = rest.find('}') => {
                token = &rest[..=end];
                kept.push_str(token);
            }
            '-' if !outermost && rest.starts_with("->") => token = "->",
            '(' | '[' | '{' => brackets += 1,
            ')' | ']' | '}' => brackets = brackets.saturating_sub(1),
            // Inside brackets these may be comparisons.
            '<' if brackets == 0 => angles += 1,
            '>' if brackets == 0 => angles = angles.saturating_sub(1),
            ' ' if outermost && is_qualifier(rest) => break,
            // What stands before a blank is the return type.
            ' ' if outermost => kept.clear(),
            _ if outermost => kept.push(c),
            _ => {}
        }
        rest = &rest[token.len()..];
    }
    let is_function = full.contains(['(', '<']) && angles == 0 && brackets == 0;
    if is_function && !kept.is_empty() { kept } else { full.to_owned() }
}

/// What a demangler puts after the call arguments.
fn is_qualifier(rest: &str) -> bool {
    [" [clone ", " (."].iter().any(|start| rest.starts_with(start)) || rest == " const"
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_qualified_name_remains() {
        for (full, short) in [
            ("transpose(int*, int*, int)", "transpose"),
            ("void at::native::k<4, F<float>, A<char*, 3> >(int, F<float>)", "at::native::k"),
            (
                "void at::(anonymous namespace)::k<(1>2), {lambda(int)#1}>(void (*)(int))",
                "at::(anonymous namespace)::k",
            ),
            ("std::enable_if<!(N<2), void>::type ns::S<int>::run<2>(int) [clone .kd]", "ns::S::run"),
            ("unsigned int const* k(int) (.kd)", "k"),
            ("Cijk_Ailk_Bljk_SB_MT64x64.kd", "Cijk_Ailk_Bljk_SB_MT64x64.kd"),
            ("main::{lambda(int)#1}::operator()(int) const", "main::{lambda(int)#1}::operator()"),
            ("fused op 3", "fused op 3"),
            ("void cut_off<int, flo", "void cut_off<int, flo"),
            ("<unknown kernel 3>", "<unknown kernel 3>"),
        ] {
            assert_eq!(super::short(full), short);
        }
    }
}
