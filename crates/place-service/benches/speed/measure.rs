use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use place_test_support::http::ApiClient;
use place_test_support::require_env_var;
use place_test_support::test_app::TestApp;

const RUN_COUNT: usize = 3;
const DURATION_SECONDS: &str = "3";
const CLIENT_COUNT: &str = "16";

pub fn compute_median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Returns the median of each measurement over `RUN_COUNT` calls of `run`. Each call measures the subject and its
/// baseline in turn, so that both run under the same machine load.
pub fn measure_medians<const N: usize>(mut run: impl FnMut() -> [f64; N]) -> [f64; N] {
    let runs: Vec<_> = (0..RUN_COUNT).map(|_| run()).collect();
    std::array::from_fn(|index| compute_median(runs.iter().map(|measurements| measurements[index]).collect()))
}

pub fn measure_seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    std::hint::black_box(work());
    started.elapsed().as_secs_f64()
}

/// Runs `command`, and returns its duration in seconds and its peak resident memory in MiB.
pub fn measure_command(command: &mut Command) -> [f64; 2] {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let status_path = format!("/proc/{}/status", child.id());
    let peak_memory = std::thread::spawn(move || {
        let sample_memory = || {
            std::thread::sleep(Duration::from_millis(10));
            std::fs::read_to_string(&status_path)
                .ok()?
                .split("VmHWM:")
                .nth(1)?
                .split_whitespace()
                .next()?
                .parse::<f64>()
                .ok()
        };
        std::iter::from_fn(sample_memory).fold(0.0, f64::max) / 1024.0
    });
    assert!(child.wait().unwrap().success(), "{command:?}");
    [started.elapsed().as_secs_f64(), peak_memory.join().unwrap()]
}

pub fn print_row(work: &str, unit: &str, measured: f64, baseline: Option<(&str, f64)>) {
    let format_value =
        |value: f64| format!("{value:.*} {unit}", if value < 10.0 { 2 } else { usize::from(value < 100.0) });
    let (baseline, ratio) = baseline
        .map(|(name, value)| (format!("{name}: {}", format_value(value)), format!("{:.2}", measured / value)))
        .unzip();
    println!(
        "| {work} | {} | {} | {} |",
        format_value(measured),
        baseline.unwrap_or_default(),
        ratio.unwrap_or_default()
    );
}

pub fn build_psql_command(app: &TestApp, script: &str) -> Command {
    app.write_file("script.sql", script);
    let mut command = Command::new(format!("{}/psql", require_env_var("TEST_POSTGRES_BIN")));
    command
        .args(["-Xq", "-v", "ON_ERROR_STOP=1", "-f", "script.sql", &app.get_database_url()])
        .current_dir(app.get_path(""));
    command
}

pub fn read_command_output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn parse_number_after(text: &str, label: &str) -> f64 {
    text.split(label)
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next()?.parse().ok())
        .unwrap_or_else(|| panic!("no number after {label:?} in: {text}"))
}

/// Returns the requests per second and the p99 latency in milliseconds, for random choices from `paths`.
pub fn run_wrk(app: &TestApp, api: &ApiClient, token: &str, paths: &[String]) -> [f64; 2] {
    app.write_file("paths", paths.join("\n"));
    let script = "local all = {}\n\
        function init() for path in io.lines('paths') do all[#all + 1] = wrk.format('GET', path) end end\n\
        function request() return all[math.random(#all)] end\n\
        function done(_, latency) print('p99: ' .. latency:percentile(99) / 1000) end";
    app.write_file("paths.lua", script);
    let options = [
        "-t1",
        "-c",
        CLIENT_COUNT,
        "-d",
        DURATION_SECONDS,
        "-s",
        "paths.lua",
        "-H",
        &format!("Authorization: Bearer {token}"),
        &api.base_url,
    ];
    let report = read_command_output(Command::new("wrk").args(options).current_dir(app.get_path("")));
    assert!(!report.contains("Non-2xx"), "{report}");
    ["Requests/sec:", "p99:"].map(|label| parse_number_after(&report, label))
}

/// Returns the transactions per second of `script`, with prepared statements.
pub fn run_pgbench(app: &TestApp, script: &str) -> f64 {
    app.write_file("pgbench.sql", script);
    let mut command = Command::new(format!("{}/pgbench", require_env_var("TEST_POSTGRES_BIN")));
    command.args([
        "-n",
        "-M",
        "prepared",
        "-c",
        CLIENT_COUNT,
        "-j",
        "1",
        "-T",
        DURATION_SECONDS,
        "-f",
        "pgbench.sql",
        &app.get_database_url(),
    ]);
    command.env("PGOPTIONS", "-c jit=off -c max_parallel_workers_per_gather=0 -c random_page_cost=1.1");
    parse_number_after(&read_command_output(command.current_dir(app.get_path(""))), "tps =")
}

/// Returns the median latency in milliseconds of sequential GET requests to `path`.
pub fn measure_latency(api: &ApiClient, path: &str) -> f64 {
    let request_line = format!("GET {path}");
    compute_median(
        (0..9).map(|_| 1000.0 * measure_seconds(|| api.send_request(&request_line).assert_status(200))).collect(),
    )
}
