//! A WebDriver client that controls Chromium through ChromeDriver.

use std::process::Command;

use place_test_support::http::ApiClient;
use place_test_support::test_app::{ChildProcess, TestApp};
use place_test_support::{expect_string, wait_until};
use serde_json::{Value, json};

pub struct Browser {
    driver: ApiClient,
    session_id: String,
    _process: ChildProcess,
}

impl Browser {
    pub fn launch_chromium(app: &TestApp, language: &str) -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let process = app.spawn_process(Command::new("chromedriver").arg(format!("--port={port}")));
        let driver = ApiClient::new(&format!("127.0.0.1:{port}")).without_credentials();
        wait_until("ChromeDriver starts", || driver.try_send_bytes("GET /status", b"").is_ok());

        let mut arguments = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-component-update",
            "--no-proxy-server",
        ];
        // DNS resolution fails for every host name, as on an offline machine.
        arguments.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
        arguments.extend(is_root.then_some("--no-sandbox"));
        let options = json!({ "args": arguments, "prefs": { "intl.accept_languages": language } });
        let requested = json!({ "goog:chromeOptions": options, "timeouts": { "implicit": 60_000 } });
        let response = driver
            .send_json("POST /session", json!({ "capabilities": { "alwaysMatch": requested } }))
            .assert_status(200);
        Self { driver, session_id: expect_string(&response.json["value"]["sessionId"]), _process: process }
    }

    #[track_caller]
    fn send_command(&self, path: &str, body: Value) -> Value {
        self.driver.send_json(&format!("POST /session/{}/{path}", self.session_id), body).assert_status(200).json["value"].take()
    }

    #[track_caller]
    fn find_element(&self, selector: &str) -> String {
        let element = self.send_command("element", json!({ "using": "css selector", "value": selector }));
        expect_string(element.as_object().unwrap().values().next().unwrap())
    }

    pub fn open_url(&self, url: &str) {
        self.send_command("url", json!({ "url": url }));
    }

    #[track_caller]
    pub fn click_element(&self, selector: &str) {
        self.send_command(&format!("element/{}/click", self.find_element(selector)), json!({}));
    }

    /// Types `keys` into the element that matches `selector`. A line break presses Enter.
    #[track_caller]
    pub fn type_text(&self, selector: &str, keys: &str) {
        self.send_command(&format!("element/{}/value", self.find_element(selector)), json!({ "text": keys }));
    }

    pub fn press_key(&self, key: char) {
        let actions = ["keyDown", "keyUp"].map(|action| json!({ "type": action, "value": key }));
        self.send_command("actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": actions }] }));
    }

    #[track_caller]
    fn send_devtools_command(&self, name: &str, parameters: Value) {
        self.send_command("goog/cdp/execute", json!({ "cmd": name, "params": parameters }));
    }

    /// Clicks twice at the element's centre, with explicit click counts so that the result does not depend on timing.
    #[track_caller]
    pub fn double_click_element(&self, selector: &str) {
        let bounds = self.evaluate_script(&format!(
            "(element => (element.scrollIntoView({{ block: 'center' }}), element.getBoundingClientRect().toJSON()))\
             (document.querySelector({selector:?}))"
        ));
        let [x, y] = [("left", "right"), ("top", "bottom")]
            .map(|(start, end)| bounds[start].as_f64().unwrap().midpoint(bounds[end].as_f64().unwrap()));
        for click_count in [1, 2] {
            for event_type in ["mousePressed", "mouseReleased"] {
                let event = json!({ "type": event_type, "x": x, "y": y, "button": "left", "clickCount": click_count });
                self.send_devtools_command("Input.dispatchMouseEvent", event);
            }
        }
    }

    /// Dispatches a drop event on the page, with a file for each name and content in `files`.
    #[track_caller]
    pub fn drop_files(&self, files: &[(&str, String)]) {
        let script = "const dataTransfer = new DataTransfer(); \
            for (const [name, content] of arguments[0]) dataTransfer.items.add(new File([content], name)); \
            document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));";
        self.send_command("execute/sync", json!({ "script": script, "args": [files] }));
    }

    #[track_caller]
    pub fn set_offline(&self, is_offline: bool) {
        let conditions = json!({ "offline": is_offline, "latency": 0, "throughput": 1_000_000_000 });
        self.send_command("chromium/network_conditions", json!({ "network_conditions": conditions }));
    }

    /// Returns the rendered text of each element that matches `selector`.
    pub fn get_texts(&self, selector: &str) -> Value {
        self.evaluate_script(&format!(
            "[...document.querySelectorAll({selector:?})].map(element => element.innerText.trim())"
        ))
    }

    pub fn evaluate_script(&self, expression: &str) -> Value {
        let body = json!({ "script": format!("return {expression}"), "args": [] });
        self.driver.send_json(&format!("POST /session/{}/execute/sync", self.session_id), body).json["value"].take()
    }

    /// Waits until the page has loaded and its text contains `requested`.
    #[track_caller]
    pub fn wait_for_text(&self, requested: &str) {
        let page_text = || self.evaluate_script("document.readyState == 'complete' ? document.body.innerText : ''");
        wait_until(requested, || page_text().as_str().is_some_and(|page_text| page_text.contains(requested)));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.evaluate_script("document.body.innerText"));
        }
        drop(self.driver.try_send_bytes(&format!("DELETE /session/{}", self.session_id), b""));
    }
}
