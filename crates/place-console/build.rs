//! Rebuilds the crate when a message catalogue changes. `rust_i18n::i18n!` does not register the files that it reads.

fn main() {
    println!("cargo::rerun-if-changed=locales");
}
