//! Batches lookups by key. Lookups that arrive while a statement is running share the next statement, which costs the
//! database far less than one statement each. A worker never delays a lookup to fill a batch.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use diesel_async::AsyncPgConnection;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use place_ports::{StoreError, StoreResult};
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::connect::ConnectionPool;

/// Maximum number of queued lookups. Further lookups fail with `StoreError::Unavailable`.
const QUEUE_CAPACITY: usize = 4096;
const MAX_BATCH_SIZE: usize = 256;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

type LookupRequest<K, V> = (K, oneshot::Sender<StoreResult<Option<V>>>);

/// Returns the value of each key that has one. `S` is the worker's state, which persists between calls.
pub type FetchFn<S, K, V> =
    for<'a> fn(&'a mut S, &'a AsyncPgConnection, Vec<K>) -> BoxFuture<'a, StoreResult<HashMap<K, V>>>;

pub struct BatchLoader<K, V>(mpsc::Sender<LookupRequest<K, V>>);

impl<K: Copy + Eq + Hash + Send + Sync + 'static, V: Clone + Send + 'static> BatchLoader<K, V> {
    pub fn spawn_workers<S: Default + Send + 'static>(
        connections: &ConnectionPool,
        worker_count: usize,
        fetch: FetchFn<S, K, V>,
    ) -> Self {
        let (sender, receiver) = mpsc::channel(QUEUE_CAPACITY);
        let receiver = Arc::new(Mutex::new(receiver));
        for _ in 0..worker_count {
            tokio::spawn(Self::run_worker(connections.clone(), receiver.clone(), fetch));
        }
        Self(sender)
    }

    pub async fn load_value(&self, key: K) -> StoreResult<Option<V>> {
        let (sender, result_receiver) = oneshot::channel();
        self.0.try_send((key, sender)).map_err(|_| {
            StoreError::Unavailable(format!("the lookup queue is full ({QUEUE_CAPACITY} requests)").into())
        })?;
        result_receiver.await.map_err(|error| StoreError::Unavailable(error.into()))?
    }

    async fn run_worker<S: Default>(
        connections: ConnectionPool,
        requests: Arc<Mutex<mpsc::Receiver<LookupRequest<K, V>>>>,
        fetch: FetchFn<S, K, V>,
    ) {
        let (mut batch, mut state) = (Vec::new(), S::default());
        while requests.lock().await.recv_many(&mut batch, MAX_BATCH_SIZE).await > 0 {
            let mut caller_counts = batch.iter().map(|(key, _)| *key).counts();
            let fetch_future = async {
                fetch(&mut state, &*connections.get_connection().await?, caller_counts.keys().copied().collect()).await
            };
            let key_count = caller_counts.len();
            let to_timeout_error = |_| {
                let message = format!("batch lookup of {key_count} keys timed out after {LOOKUP_TIMEOUT:?}");
                Err(StoreError::Unavailable(message.into()))
            };
            let mut fetched_values =
                tokio::time::timeout(LOOKUP_TIMEOUT, fetch_future).await.unwrap_or_else(to_timeout_error);
            for (key, caller) in batch.drain(..) {
                let remaining_count = caller_counts.entry(key).and_modify(|count| *count -= 1).or_default();
                // `send` fails only if the caller has dropped its receiver.
                let _ = caller.send(match &mut fetched_values {
                    Ok(fetched_values) if *remaining_count == 0 => Ok(fetched_values.remove(&key)),
                    Ok(fetched_values) => Ok(fetched_values.get(&key).cloned()),
                    Err(StoreError::Unavailable(cause)) => Err(StoreError::Unavailable(cause.to_string().into())),
                    Err(StoreError::Failed(cause)) => Err(StoreError::Failed(cause.to_string().into())),
                });
            }
        }
    }
}
