//! A plain model of the registry. It shares no code with the resolver, and derives everything from the whole history.
//!
//! It needs no matcher, because each synthetic record is labelled with its business.

use std::collections::{BTreeMap, BTreeSet};

/// In order of precedence.
pub const SOURCES: [&str; 3] = ["PET_TOUR", "CULTURE_CSV", "TOUR_API"];

/// A source lists each business at most once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub source_index: usize,
    pub business: usize,
}

/// One version of a record. `timestamp` is a day number, from 0.
#[derive(Clone, Debug)]
pub struct Row {
    pub key: Key,
    pub timestamp: Option<u32>,
    pub name: String,
    pub overview: Option<String>,
}

/// A file import, or a bulk request if `edition` is `None`.
#[derive(Debug)]
pub struct Load {
    pub source_index: usize,
    pub edition: Option<u32>,
    pub is_complete: bool,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug)]
pub enum LinkDecision {
    Merge(Key, Key),
    Separate(Key, Key),
    Detach(Key),
}

/// What an id was issued for.
#[derive(Clone, Copy, Debug)]
pub enum IdOwner {
    /// The records of a business that have not been detached from it.
    Business(usize),
    DetachedRecord(Key),
}

#[derive(Debug, Default)]
pub struct RegistryModel {
    pub loads: Vec<Load>,
    /// The active link decisions with their ids, oldest first.
    pub link_decisions: Vec<(String, LinkDecision)>,
    /// Each active edit, oldest first: the decision id, the place id, and the overview.
    pub edits: Vec<(String, String, String)>,
    pub ids: BTreeMap<String, IdOwner>,
}

/// The place that an id must resolve to.
#[derive(Clone, Debug, PartialEq)]
pub struct PlaceView {
    pub live_id: String,
    pub members: BTreeSet<Key>,
    pub name: String,
    pub overview: Option<String>,
    pub status: String,
}

impl RegistryModel {
    pub fn list_keys(&self) -> BTreeSet<Key> {
        self.loads.iter().flat_map(|load| &load.rows).map(|row| row.key).collect()
    }

    /// Returns whether an active decision concerns a record of `business`.
    pub fn is_decided(&self, business: usize) -> bool {
        self.link_decisions.iter().any(|(_, decision)| match decision {
            LinkDecision::Merge(a, b) | LinkDecision::Separate(a, b) => {
                a.business == business || b.business == business
            }
            LinkDecision::Detach(key) => key.business == business,
        })
    }

    /// Returns the newest row of `key`: by timestamp, then by edition, then by arrival.
    fn get_current_row(&self, key: Key) -> &Row {
        let rows = self.loads.iter().flat_map(|load| load.rows.iter().map(|row| (load.edition, row)));
        rows.filter(|(_, row)| row.key == key).max_by_key(|(edition, row)| (row.timestamp, *edition)).unwrap().1
    }

    /// Returns whether `key` is missing from a complete load that is newer than every file that lists `key`.
    fn is_withdrawn(&self, key: Key) -> bool {
        let has_key = |load: &Load| load.rows.iter().any(|row| row.key == key);
        let last_listed = self.loads.iter().filter(|load| has_key(load)).filter_map(|load| load.edition).max();
        // A record that no file lists is withdrawn only by the loads that came after it.
        let first_index = if last_listed.is_some() { 0 } else { self.loads.iter().position(has_key).unwrap() };
        let mut loads = self.loads[first_index..].iter();
        loads.any(|load| load.is_complete && load.source_index == key.source_index && load.edition > last_listed)
    }

    /// Returns the members of each place, and the records that each business keeps.
    fn replay_decisions(&self) -> (Vec<BTreeSet<Key>>, BTreeMap<usize, BTreeSet<Key>>) {
        let mut businesses: BTreeMap<usize, BTreeSet<Key>> = BTreeMap::new();
        for key in self.list_keys() {
            businesses.entry(key.business).or_default().insert(key);
        }
        let mut places: Vec<BTreeSet<Key>> = businesses.values().cloned().collect();
        for (_, decision) in &self.link_decisions {
            let mut take_place = |key| places.swap_remove(places.iter().position(|place| place.contains(key)).unwrap());
            match decision {
                LinkDecision::Merge(a, b) => {
                    let merged = take_place(a).into_iter().chain(take_place(b)).collect();
                    places.push(merged);
                }
                LinkDecision::Separate(..) => {}
                LinkDecision::Detach(key) => {
                    let mut rest = take_place(key);
                    rest.remove(key);
                    places.extend([rest, BTreeSet::from([*key])]);
                    let business = businesses.get_mut(&key.business).unwrap();
                    if business.len() > 1 {
                        business.remove(key);
                    }
                }
            }
        }
        (places, businesses)
    }

    /// Returns the place that each id must resolve to.
    pub fn compute_places(&self) -> BTreeMap<String, PlaceView> {
        let (places, businesses) = self.replay_decisions();
        let mut views = BTreeMap::new();
        for members in places {
            let is_own_id = |owner: &IdOwner| match owner {
                IdOwner::Business(business) => businesses[business].is_subset(&members),
                IdOwner::DetachedRecord(key) => members.contains(key),
            };
            let ids: Vec<&String> = self.ids.iter().filter(|(_, owner)| is_own_id(owner)).map(|(id, _)| id).collect();

            let listed: Vec<Key> = members.iter().copied().filter(|key| !self.is_withdrawn(*key)).collect();
            let status = if listed.is_empty() { "UNKNOWN" } else { "ACTIVE" };
            let keys = if listed.is_empty() { members.iter().copied().collect() } else { listed };
            let mut rows: Vec<&Row> = keys.into_iter().map(|key| self.get_current_row(key)).collect();
            rows.sort_by_key(|row| (row.key.source_index, std::cmp::Reverse(row.timestamp), row.key.business));
            let edited_overview =
                self.edits.iter().rfind(|(_, id, _)| ids.contains(&id)).map(|(.., text)| text.clone());

            let view = PlaceView {
                live_id: ids.first().map_or_else(|| format!("no id for {members:?}"), |id| (*id).clone()),
                name: rows[0].name.clone(),
                overview: edited_overview.or_else(|| rows.iter().find_map(|row| row.overview.clone())),
                status: status.to_owned(),
                members,
            };
            views.extend(ids.into_iter().chain([&view.live_id]).map(|id| (id.clone(), view.clone())));
        }
        views
    }
}
