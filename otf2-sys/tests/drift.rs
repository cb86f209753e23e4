//! The committed bindings are those of OTF2 3.0, the oldest supported version, so run this against it.

#[test]
fn the_committed_bindings_are_what_bindgen_generates() {
    let generated = include_str!(concat!(env!("OUT_DIR"), "/bindings.rs"));
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/src/bindings.rs");
    if std::env::var_os("UPDATE_BINDINGS").is_some() {
        std::fs::write(committed, generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(committed).unwrap() == generated,
        "src/bindings.rs is out of date; run this test with UPDATE_BINDINGS=1"
    );
}
