//! A TCP proxy that cuts or slows connections, or holds back what a server sends. It has threads of its
//! own, so that busy clients do not slow the commits that pass through it.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

const SLOW_STEP: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Pass,
    /// Cuts halfway through a request, or right behind it, while the server is at work.
    CutRequests,
    /// Cuts when the answer comes, and lets the server finish.
    CutAnswers,
    /// Lets nothing from the server through. When it ends, what was held back is lost with its connection.
    Hold,
    /// Passes 64 KiB at most in each direction, for each `SLOW_STEP`.
    Slow,
}

#[derive(Clone)]
pub struct Proxy(Arc<Shared>);

struct Shared {
    port: u16,
    server_port: u16,
    cuts_one_in: u64,
    mode: Mutex<Mode>,
    switched: Condvar,
    requests: AtomicU64,
    cuts: AtomicU64,
    connections: AtomicU64,
}

impl Proxy {
    pub fn new(server_port: u16, cuts_one_in: u64) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Self(Arc::new(Shared {
            port: listener.local_addr()?.port(),
            server_port,
            cuts_one_in,
            mode: Mutex::new(Mode::Pass),
            switched: Condvar::new(),
            requests: AtomicU64::new(0),
            cuts: AtomicU64::new(0),
            connections: AtomicU64::new(0),
        }));
        let accepting = proxy.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let proxy = accepting.clone();
                proxy.0.connections.fetch_add(1, SeqCst);
                thread::spawn(move || proxy.relay(&client));
            }
        });
        Ok(proxy)
    }

    pub fn port(&self) -> u16 {
        self.0.port
    }

    pub fn cuts(&self) -> u64 {
        self.0.cuts.load(SeqCst)
    }

    pub fn connections(&self) -> u64 {
        self.0.connections.load(SeqCst)
    }

    pub fn mode(&self) -> Mode {
        *self.0.mode.lock().unwrap()
    }

    pub fn switch(&self, mode: Mode) {
        *self.0.mode.lock().unwrap() = mode;
        self.0.switched.notify_all();
    }

    fn relay(&self, client: &TcpStream) -> io::Result<()> {
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, self.0.server_port))?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let is_doomed = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                let _ = self.pass_answers(&server, client, &is_doomed);
                let _ = client.shutdown(Shutdown::Both);
                // A server that could not write the rest of its answer might roll back.
                let _ = io::copy(&mut &server, &mut io::sink());
            });
            let _ = self.pass_requests(client, &server, &is_doomed);
            let _ = client.shutdown(Shutdown::Both);
            server.shutdown(Shutdown::Write)
        })
    }

    fn pass_requests(&self, mut client: &TcpStream, mut server: &TcpStream, is_doomed: &AtomicBool) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = client.read(&mut buffer)? {
            let is_chosen = self.0.requests.fetch_add(1, SeqCst).is_multiple_of(self.0.cuts_one_in);
            match self.mode() {
                Mode::CutRequests if is_chosen => {
                    client.shutdown(Shutdown::Both)?;
                    let is_whole = self.0.cuts.fetch_add(1, SeqCst).is_multiple_of(2);
                    return server.write_all(&buffer[..if is_whole { length } else { length / 2 }]);
                }
                Mode::CutAnswers if is_chosen => is_doomed.store(true, SeqCst),
                Mode::Slow => thread::sleep(SLOW_STEP),
                _ => {}
            }
            server.write_all(&buffer[..length])?;
        }
        Ok(())
    }

    fn pass_answers(&self, mut server: &TcpStream, mut client: &TcpStream, is_doomed: &AtomicBool) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = server.read(&mut buffer)? {
            if is_doomed.load(SeqCst) {
                self.0.cuts.fetch_add(1, SeqCst);
                break;
            }
            if self.mode() == Mode::Hold {
                drop(self.0.switched.wait_while(self.0.mode.lock().unwrap(), |mode| *mode == Mode::Hold));
                break;
            }
            if self.mode() == Mode::Slow {
                thread::sleep(SLOW_STEP);
            }
            client.write_all(&buffer[..length])?;
        }
        Ok(())
    }
}
