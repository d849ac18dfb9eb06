use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use chrono::{DateTime, TimeDelta, Utc};
use place_service::{Instance, Settings};
use serde_json::Value;
use tokio_postgres::{NoTls, SimpleQueryMessage};

use crate::http::{ApiClient, TOKEN};
use crate::{RUNTIME, expect_string, require_env_var, wait_until};

pub struct TestApp {
    /// The name of the test's database, exchange and event queue.
    pub name: String,
    env_vars: BTreeMap<String, String>,
    temp_directory: tempfile::TempDir,
}

pub struct CommandOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A child process that is killed when this value is dropped.
pub struct ChildProcess {
    pub child: Child,
    log_path: PathBuf,
}

pub struct Server {
    pub process: ChildProcess,
    api: ApiClient,
}

pub fn build_database_url(server: &str, name: &str) -> String {
    format!("{server}/{name}?sslmode=disable")
}

/// Runs `statements`, and returns each result row with its columns joined by `|`.
pub fn run_query(url: &str, statements: &str) -> Result<Vec<String>, tokio_postgres::Error> {
    RUNTIME.block_on(async {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
        tokio::spawn(connection);
        let join_cells = |message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|index| row.get(index).unwrap_or("")).collect::<Vec<_>>().join("|"))
            }
            _ => None,
        };
        Ok(client.simple_query(statements).await?.into_iter().filter_map(join_cells).collect())
    })
}

/// Runs an action of `deploy/local/control` on the servers that all tests share.
pub fn run_control_action(action: &str) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/local/control");
    let process_output =
        Command::new(script).args([&require_env_var("TEST_STATE"), action]).stderr(Stdio::inherit()).output().unwrap();
    assert!(process_output.status.success(), "deploy/local/control {action} failed with {}", process_output.status);
    String::from_utf8(process_output.stdout).unwrap().trim().to_owned()
}

/// Returns the path of the `place` binary. `TEST_PLACE_BINARY` selects another binary, to check that a test detects a
/// defect of an earlier version.
fn get_binary_path() -> String {
    // Cargo sets `CARGO_BIN_EXE_place` when it runs a test or a benchmark of `place-service`, but not when it compiles
    // this crate, so `env!` cannot read it.
    std::env::var("TEST_PLACE_BINARY").unwrap_or_else(|_| require_env_var("CARGO_BIN_EXE_place"))
}

#[allow(clippy::new_without_default, reason = "`new` creates a database, which a default value must not do")]
impl TestApp {
    pub fn new() -> Self {
        let (name, server) = (format!("t{:x}", fastrand::u64(..)), require_env_var("TEST_POSTGRES_URL"));
        run_query(&build_database_url(&server, "postgres"), &format!("CREATE DATABASE {name} STRATEGY file_copy"))
            .unwrap();
        let url = build_database_url(&server, &name);
        let app = Self { name, env_vars: BTreeMap::new(), temp_directory: tempfile::tempdir().unwrap() };
        app.with_env_var("DATABASE_URL", url)
            .with_env_var("PLACE_AUTH__TOKEN", TOKEN)
            .with_env_var("PLACE_HTTP__LISTEN", "127.0.0.1:0")
    }

    pub fn with_env_var(mut self, variable: &str, value: impl ToString) -> Self {
        self.env_vars.insert(variable.to_owned(), value.to_string());
        self
    }

    pub fn with_broker(self) -> Self {
        let name = self.name.clone();
        let app = self
            .with_env_var("AMQP_URL", require_env_var("TEST_AMQP_URL"))
            .with_env_var("PLACE_GUIDE__SAVE_QUEUE", format!("{name}.saves"));
        app.with_env_var("PLACE_EVENTS__EXCHANGE", &name).with_env_var("PLACE_EVENTS__QUEUE", name)
    }

    /// Returns the direct URL of the test's database, even if `DATABASE_URL` is overridden.
    pub fn get_database_url(&self) -> String {
        build_database_url(&require_env_var("TEST_POSTGRES_URL"), &self.name)
    }

    pub fn run_sql(&self, statements: &str) -> Vec<String> {
        run_query(&self.get_database_url(), statements).unwrap()
    }

    pub fn count_rows(&self, from_clause: &str) -> usize {
        self.run_sql(&format!("SELECT count(*) FROM {from_clause}"))[0].parse().unwrap()
    }

    /// Returns a hash of the row versions of each registry table. Any write to the registry changes the result.
    pub fn get_row_versions(&self) -> Vec<String> {
        let tables = [
            "change_log_head",
            "records",
            "places",
            "blocking_keys",
            "change_log",
            "review_pairs",
            "editions",
            "import_reports",
        ];
        self.run_sql(
            &tables
                .map(|table| format!("SELECT md5(string_agg(xmin || ' ' || ctid, '' ORDER BY ctid)) FROM {table};"))
                .concat(),
        )
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.temp_directory.path().join(name)
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.get_path(name), content).unwrap();
    }

    pub fn write_items(&self, name: &str, items: &[Value]) {
        self.write_file(name, items.iter().map(|item| format!("{item}\n")).collect::<String>());
    }

    /// Returns the content of the file `name`, or an empty string if it does not exist.
    pub fn read_file(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.get_path(name)).unwrap_or_default()).into_owned()
    }

    /// Builds a `place` command that runs in `temp_directory`. `arguments` is split at spaces.
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(get_binary_path());
        command.args(arguments.split(' ')).env_clear().envs(&self.env_vars).current_dir(self.temp_directory.path());
        command
    }

    pub fn run_command(&self, arguments: &str) -> CommandOutput {
        let process_output = self.build_command(arguments).output().unwrap();
        let [stdout, stderr] =
            [process_output.stdout, process_output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        CommandOutput { exit_code: process_output.status.code().unwrap_or(-1), stdout, stderr }
    }

    /// Runs a command with `--json`, asserts that it exits with `expected_status`, and returns its summary.
    #[track_caller]
    pub fn run_json_command_with_status(&self, expected_status: i32, arguments: &str) -> Value {
        let process_output = self.run_command(&format!("--json {arguments}"));
        assert_eq!(
            process_output.exit_code, expected_status,
            "{arguments}: {}{}",
            process_output.stdout, process_output.stderr
        );
        serde_json::from_str(&process_output.stdout).unwrap()
    }

    #[track_caller]
    pub fn run_json_command(&self, arguments: &str) -> Value {
        self.run_json_command_with_status(0, arguments)
    }

    #[track_caller]
    pub fn import_items(&self, items: &[Value]) -> Value {
        self.write_items("items.jsonl", items);
        self.run_json_command("import items.jsonl")
    }

    /// Returns the places that `place export` writes, by id.
    pub fn export_places(&self) -> BTreeMap<String, Value> {
        let process_output = self.run_command("export");
        assert_eq!(process_output.exit_code, 0, "{}", process_output.stderr);
        let places = process_output.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        places.map(|place| (expect_string(&place["placeId"]), place)).collect()
    }

    pub fn get_place_id(&self, source_id: &str) -> String {
        self.run_sql(&format!("SELECT place_id FROM records WHERE source_id = '{source_id}'")).remove(0)
    }

    pub fn spawn_process(&self, command: &mut Command) -> ChildProcess {
        let log = self.get_path(&format!("{}.log", fastrand::u64(..)));
        ChildProcess {
            child: command.stdout(Stdio::null()).stderr(File::create(&log).unwrap()).spawn().unwrap(),
            log_path: log,
        }
    }

    pub fn start_server(&self) -> Server {
        self.start_server_with_env(&[])
    }

    pub fn start_server_with_env(&self, env_vars: &[(&str, &str)]) -> Server {
        let process = self.spawn_process(self.build_command("serve").envs(env_vars.iter().copied()));
        process.wait_until_listening().unwrap_or_else(|log| panic!("`place serve` exited before listening: {log}"))
    }

    /// Starts a server in this process, so that `clock` can be injected. Dropping the returned guard stops it.
    pub fn start_server_with_clock(&self, clock: &Arc<FakeClock>) -> (ApiClient, impl Drop + use<>) {
        let settings = Settings::from_variables(self.env_vars.clone().into_iter().collect()).unwrap();
        let instance = RUNTIME.block_on(Instance::start_instance(&settings, clock.clone())).unwrap();
        let (api, stop_token) =
            (ApiClient::new(&instance.address.to_string()), tokio_util::sync::CancellationToken::new());
        RUNTIME.spawn(instance.run_until(stop_token.clone().cancelled_owned()));
        (api, stop_token.drop_guard())
    }
}

impl Drop for TestApp {
    fn drop(&mut self) {
        // The statement fails only if the test has failed while PostgreSQL was stopped.
        drop(run_query(
            &build_database_url(&require_env_var("TEST_POSTGRES_URL"), "postgres"),
            &format!("DROP DATABASE {} (FORCE)", self.name),
        ));
    }
}

impl ChildProcess {
    pub fn read_log(&self) -> String {
        std::fs::read_to_string(&self.log_path).unwrap_or_default()
    }

    /// Waits until the process logs its listen address. Returns its log as the error if it exits first.
    pub fn wait_until_listening(mut self) -> Result<Server, String> {
        let mut address = None;
        wait_until("the server listens", || {
            address = self
                .read_log()
                .lines()
                .find_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["address"].as_str()?.to_owned()));
            address.is_some() || self.child.try_wait().unwrap().is_some()
        });
        match address {
            Some(address) => Ok(Server { api: ApiClient::new(&address), process: self }),
            None => Err(self.read_log()),
        }
    }

    pub fn send_sigterm(&self) {
        assert!(Command::new("kill").arg(self.child.id().to_string()).status().unwrap().success());
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
        if std::thread::panicking() {
            self.read_log()
                .lines()
                .rev()
                .filter(|line| !line.contains("INFO"))
                .take(8)
                .for_each(|line| eprintln!("{line}"));
        }
    }
}

impl Deref for Server {
    type Target = ApiClient;

    fn deref(&self) -> &ApiClient {
        &self.api
    }
}

pub struct FakeClock(Mutex<DateTime<Utc>>);

impl FakeClock {
    /// Returns a clock at `hour` KST. The date is today's, because the database expires rows by its own clock.
    pub fn from_kst_hour(hour: u32) -> Arc<Self> {
        let time = place_domain::convert_utc_to_kst(Utc::now()).date().and_hms_opt(hour, 0, 0).unwrap();
        Arc::new(Self(Mutex::new(place_domain::convert_kst_to_utc(time))))
    }

    pub fn advance_minutes(&self, minutes: i64) {
        *self.0.lock().unwrap() += TimeDelta::minutes(minutes);
    }
}

impl place_ports::ClockProvider for FakeClock {
    fn get_time(&self) -> DateTime<Utc> {
        *self.0.lock().unwrap()
    }
}
