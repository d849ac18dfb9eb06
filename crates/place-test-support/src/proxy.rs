//! A TCP proxy that injects network faults.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct TcpProxy {
    /// The upstream URL with the proxy's port.
    pub url: String,
    state: Arc<Mutex<ProxyState>>,
}

#[derive(Default)]
struct ProxyState {
    is_down: bool,
    sockets: Vec<TcpStream>,
    /// A chunk from a client that contains these bytes is discarded.
    drop_pattern: Option<&'static [u8]>,
}

impl TcpProxy {
    pub fn start_proxy(url: &str) -> Self {
        let (mut url, listener) = (url::Url::parse(url).unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (port, state) = (url.port().unwrap(), Arc::new(Mutex::new(ProxyState::default())));
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let shared_state = state.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut state = shared_state.lock().unwrap();
                let Some(server) = TcpStream::connect(("127.0.0.1", port)).ok().filter(|_| !state.is_down) else {
                    continue;
                };
                let clone_socket = |socket: &TcpStream| socket.try_clone().unwrap();
                state.sockets.extend([clone_socket(&client), clone_socket(&server)]);
                for (source, destination, is_client) in
                    [(clone_socket(&client), clone_socket(&server), true), (server, client, false)]
                {
                    let state = shared_state.clone();
                    std::thread::spawn(move || {
                        forward_bytes(source, destination, || state.lock().unwrap().drop_pattern.filter(|_| is_client))
                    });
                }
            }
        });
        Self { url: url.into(), state }
    }

    pub fn close_connections(&self) {
        self.state.lock().unwrap().sockets.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }

    pub fn set_down(&self, is_down: bool) {
        self.state.lock().unwrap().is_down = is_down;
        self.close_connections();
    }

    pub fn drop_matching_writes(&self, pattern: Option<&'static [u8]>) {
        self.state.lock().unwrap().drop_pattern = pattern;
    }
}

fn forward_bytes(
    mut source: TcpStream,
    mut destination: TcpStream,
    get_drop_pattern: impl Fn() -> Option<&'static [u8]>,
) {
    let mut buffer = vec![0; 1 << 16];
    drop(destination.set_nodelay(true));
    while let Ok(byte_count @ 1..) = source.read(&mut buffer) {
        let is_dropped = get_drop_pattern()
            .is_some_and(|pattern| buffer[..byte_count].windows(pattern.len()).any(|window| window == pattern));
        if !is_dropped && destination.write_all(&buffer[..byte_count]).is_err() {
            break;
        }
    }
    drop(destination.shutdown(Shutdown::Both));
}
