//! diesel's schema describes the migrated database.

use place_test_support::test_app::TestApp;

#[test]
fn schema_file_equals_migrated_database() {
    let app = TestApp::new();
    app.run_json_command("verify");
    let printed = app.run_sql(include_str!("../../../place-adapters-pg/print_schema.sql"));
    assert_eq!(printed, [include_str!("../../../place-adapters-pg/src/schema.rs").trim_end()], "run `just schema`");
}
