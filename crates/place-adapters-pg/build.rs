fn main() {
    // The migrations are embedded by a macro, which cannot tell cargo about them.
    println!("cargo::rerun-if-changed=migrations");
}
