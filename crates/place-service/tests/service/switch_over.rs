//! When an adopted database lets its instances join Eureka.

use place_test_support::mock_server::MockServer;
use place_test_support::test_app::TestApp;
use place_test_support::wait_until;

fn create_reference() -> TestApp {
    let reference = TestApp::new();
    reference.run_sql(include_str!("reference.sql"));
    reference
}

fn start_eureka() -> MockServer {
    MockServer::start_server(|request| (if request.method == "POST" { 204 } else { 200 }, String::new()))
}

#[test]
fn adopted_database_joins_eureka_only_after_go_live() {
    let (reference, eureka) = (create_reference(), start_eureka());
    let app = TestApp::new().with_env_var("PLACE_EUREKA__URL", &eureka.url);
    app.run_json_command(&format!("adopt {}", reference.get_database_url()));
    let server = app.start_server();
    wait_until("the standby is logged", || server.process.read_log().contains("place go-live"));
    server.get_data("/internal/places/indexing");
    assert!(eureka.get_requests("").is_empty());

    app.run_json_command("go-live");
    wait_until("the instance registers", || !eureka.get_requests("/apps/PLACE-SERVICE").is_empty());
}

#[test]
fn repeated_adoption_leaves_live_database_live() {
    let (reference, eureka) = (create_reference(), start_eureka());
    let app = TestApp::new().with_env_var("PLACE_EUREKA__URL", &eureka.url);
    let adopt_arguments = format!("adopt {}", reference.get_database_url());
    app.run_json_command(&adopt_arguments);
    // Simulates a database that release 0.1.0 adopted.
    app.run_sql("DELETE FROM sync_checkpoints WHERE job = 'switch-over'");
    app.run_json_command(&adopt_arguments);
    let _server = app.start_server();
    wait_until("the instance registers", || !eureka.get_requests("/apps/PLACE-SERVICE").is_empty());
}
