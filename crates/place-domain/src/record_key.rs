use crate::Source;

/// The identifier of a record. Keys sort by source precedence, then by id, and are the final tie-breaker in every sort.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RecordKey {
    /// The source that publishes the record.
    pub source: Source,
    /// The source's own id for the record.
    pub id: String,
}

impl std::fmt::Display for RecordKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.source, self.id)
    }
}
