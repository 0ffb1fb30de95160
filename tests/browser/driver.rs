//! Headless Chromium, driven as a person would: by what the page says.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use fantoccini::elements::{Element, ElementRef};
use fantoccini::key::Key;
use fantoccini::{Client, ClientBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, geteuid};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Api, eventually, free_port};

/// The last visible match, within the dialog where one is open. A label stands for its control.
const FIND: &str = "
    const [selector, text] = arguments;
    const own = element => (element.querySelector(':scope > span, :scope > b') ?? element).textContent;
    const found = [...(document.querySelector('dialog[open]') ?? document).querySelectorAll(selector)]
        .findLast(element => element.checkVisibility() && !element.ariaBusy
            && [element.textContent, element.ariaLabel, own(element)].some(name => name?.trim() === text));
    return found?.control ?? found ?? null;";

/// chromedriver and the browser that it starts, which end when this is dropped.
struct Processes(Child);

impl Drop for Processes {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.0.id() as i32), Signal::SIGKILL);
        let _ = self.0.wait();
    }
}

pub struct Browser {
    pub client: Client,
    driver: Api,
    _processes: Processes,
    pub folder: TempDir,
}

impl Browser {
    /// Its zone is Asia/Tokyo, so that a page which takes local time for UTC is found out.
    pub async fn open(url: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("chromedriver.log");
        let mut command = Command::new("chromedriver");
        // By itself it picks one that is free for IPv6, and exits if that is taken for IPv4.
        let port = free_port();
        command.arg(format!("--port={port}")).env("TZ", "Asia/Tokyo").env("TMPDIR", folder.path()).process_group(0);
        let file = std::fs::File::create(&log).unwrap();
        command.stdout(file.try_clone().unwrap()).stderr(file);
        let mut processes = Processes(command.spawn().expect("chromedriver must be on PATH"));
        eventually("chromedriver listens", async || {
            let has_ended = processes.0.try_wait().unwrap().is_some();
            let printed = std::fs::read_to_string(&log).unwrap();
            assert!(!has_ended, "chromedriver ended: {printed}");
            printed.contains("successfully on port").then_some(())
        })
        .await;

        // The features draw the browser's own toolbar, which is most of the cost of starting it.
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --lang=en-US \
            --window-size=1000,800 --disable-extensions \
            --disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI";
        let args: Vec<&str> = flags.split(' ').chain(geteuid().is_root().then_some("--no-sandbox")).collect();
        let options = json!({"args": args, "prefs": {"download.default_directory": folder.path()}});
        let capabilities = json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let address = format!("http://127.0.0.1:{port}");
        let mut builder = ClientBuilder::new(HttpConnector::new());
        let client =
            builder.capabilities(serde_json::from_value(capabilities).unwrap()).connect(&address).await.unwrap();
        client.goto(url).await.unwrap();
        Self { client, driver: Api::new(&address, ""), _processes: processes, folder }
    }

    pub async fn run(&self, script: &str, args: &[Value]) -> Value {
        self.client.execute(script, args.to_vec()).await.unwrap_or_else(|error| panic!("{script}: {error}"))
    }

    /// Polls until `probe` gives something, or fails with what the page shows instead.
    async fn until<T>(&self, what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
        let started = Instant::now();
        while started.elapsed() < Duration::from_secs(60) {
            if let Some(found) = probe().await {
                return found;
            }
            tokio::time::sleep(Duration::from_millis(80)).await;
        }
        panic!("gave up on {what}. Faults: {:?}. The page says: {}", self.faults().await, self.text("body").await)
    }

    async fn find(&self, selector: &str, text: &str) -> Option<Element> {
        let found = self.run(FIND, &[selector.into(), text.into()]).await;
        let id = found.as_object()?.values().next()?.as_str()?.to_owned();
        Some(Element::from_element_id(self.client.clone(), ElementRef::from(id)))
    }

    /// The control with this label.
    pub async fn control(&self, label: &str) -> Element {
        self.until(&format!("the field {label:?}"), async || self.find("label", label).await).await
    }

    /// Clicks the button or link with this text.
    pub async fn press(&self, text: &str) {
        let click = async || self.find("button, a, summary", text).await?.click().await.ok();
        self.until(&format!("pressing {text:?}"), click).await;
    }

    /// Replaces what a field holds.
    pub async fn fill(&self, label: &str, text: &str) {
        let control = self.control(label).await;
        control.clear().await.unwrap();
        control.send_keys(text).await.unwrap();
    }

    /// Presses a key wherever the focus is.
    pub async fn key(&self, key: Key) {
        self.client.active_element().await.unwrap().send_keys(&key).await.unwrap();
    }

    /// The visible text of all that match, with single spaces.
    pub async fn text(&self, selector: &str) -> String {
        let script = "return [...document.querySelectorAll(arguments[0])].filter(element => element.checkVisibility())
            .map(element => element.innerText).join(' ')";
        self.run(script, &[selector.into()]).await.as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Waits until the text shows there.
    pub async fn see(&self, selector: &str, text: &str) {
        let shows = async || self.text(selector).await.contains(text).then_some(());
        self.until(&format!("seeing {text:?} in {selector}"), shows).await;
    }

    /// Waits for a text file that the page saves, and takes it away.
    pub async fn download(&self, name: &str) -> String {
        let path = self.folder.path().join(name);
        let saved = async || std::fs::read_to_string(&path).ok().filter(|text| !text.is_empty());
        let text = self.until(&format!("the file {name}"), saved).await;
        std::fs::remove_file(path).unwrap();
        text
    }

    /// Fails the requests whose URLs match, such as `*/v1/*`, also after a reload. It replaces the former patterns.
    pub async fn cut_off(&self, patterns: &[&str]) {
        let path = format!("/session/{}/goog/cdp/execute", self.client.session_id().await.unwrap().unwrap());
        for (command, params) in [("Network.enable", json!({})), ("Network.setBlockedURLs", json!({"urls": patterns}))]
        {
            self.driver.post(&path, json!({"cmd": command, "params": params})).await.expect(200);
        }
    }

    /// Script errors and violations of the policy since the last call. The API's refusals are neither.
    pub async fn faults(&self) -> Vec<String> {
        let session = self.client.session_id().await.unwrap().unwrap();
        let log = self.driver.post(&format!("/session/{session}/se/log"), json!({"type": "browser"})).await.expect(200);
        let messages = log["value"].as_array().unwrap().iter().map(|entry| (entry, entry["message"].as_str().unwrap()));
        let faults = messages.filter(|(entry, message)| entry["source"] != "network" || !message.contains("/v1/"));
        faults.map(|(_, message)| message.to_owned()).collect()
    }

    pub async fn assert_no_faults(&self) {
        assert_eq!(self.faults().await, [""; 0]);
    }
}
