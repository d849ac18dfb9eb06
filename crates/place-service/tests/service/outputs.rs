//! What `--out` and `--links` do to a path that already exists.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use place_test_support::build_bulk_item;
use place_test_support::test_app::TestApp;

/// Creates the input `items.jsonl`, the old export `exports/old.csv`, and `latest.csv`, which links to it through a
/// second link.
fn create_app_with_export() -> TestApp {
    let app = TestApp::new();
    app.write_items("items.jsonl", &[build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    fs::create_dir(app.get_path("exports")).unwrap();
    app.write_file("exports/old.csv", "old export\n");
    symlink("old.csv", app.get_path("exports/link.csv")).unwrap();
    symlink("exports/link.csv", app.get_path("latest.csv")).unwrap();
    app
}

#[test]
fn failed_run_keeps_target_of_symbolic_link() {
    let app = create_app_with_export();
    assert_ne!(app.run_command("resolve missing.jsonl --out latest.csv").exit_code, 0);
    assert_eq!(app.read_file("exports/old.csv"), "old export\n");
    assert_eq!(fs::read_dir(app.get_path("exports")).unwrap().count(), 2);
}

#[test]
fn successful_run_replaces_target_and_keeps_symbolic_link() {
    let app = create_app_with_export();
    app.run_json_command("resolve items.jsonl --out latest.csv");
    assert!(app.get_path("latest.csv").is_symlink() && app.get_path("exports/link.csv").is_symlink());
    assert!(app.read_file("exports/old.csv").contains("솔숲"));
}

#[test]
fn run_creates_target_of_dangling_symbolic_link() {
    let app = create_app_with_export();
    fs::remove_file(app.get_path("exports/old.csv")).unwrap();
    app.run_json_command("resolve items.jsonl --out latest.csv");
    assert!(app.read_file("exports/old.csv").contains("솔숲"));
}

#[test]
fn replaced_file_keeps_its_mode() {
    let app = create_app_with_export();
    let target = app.get_path("exports/old.csv");
    for (path, mode) in [("exports/old.csv", 0o600), ("latest.csv", 0o640), ("exports/old.csv", 0o666)] {
        fs::set_permissions(&target, Permissions::from_mode(mode)).unwrap();
        app.run_json_command(&format!("resolve items.jsonl --out {path}"));
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, mode, "{path}");
    }
}

#[test]
fn two_paths_to_one_new_file_are_rejected() {
    let app = create_app_with_export();
    fs::remove_file(app.get_path("exports/old.csv")).unwrap();
    let result = app.run_command("resolve items.jsonl --out latest.csv --links exports/../exports/old.csv");
    assert!(result.exit_code != 0 && result.stderr.contains("named twice"), "{}", result.stderr);
}

#[test]
fn standard_output_that_is_redirected_to_file_is_appended_to() {
    let app = create_app_with_export();
    let standard_output = File::options().append(true).open(app.get_path("exports/old.csv")).unwrap();
    let status = app.build_command("resolve items.jsonl --links /dev/stdout").stdout(standard_output).status().unwrap();
    let content = app.read_file("exports/old.csv");
    assert!(status.success() && content.starts_with("old export\n") && content.contains("PET_TOUR"), "{content}");
}

#[test]
fn summary_does_not_overwrite_output_on_redirected_standard_output() {
    let app = create_app_with_export();
    let standard_output = File::create(app.get_path("links.csv")).unwrap();
    let status = app.build_command("resolve items.jsonl --links /dev/stdout").stdout(standard_output).status().unwrap();
    assert!(status.success());
    assert_eq!(app.read_file("links.csv"), app.run_command("resolve items.jsonl --links /dev/stdout").stdout);
}
