//! The display texts of the registry's codes, values, decisions and errors.

use place_domain::curation::DecisionKind;
use place_domain::{BusinessStatus, Code, Facility, FieldValue, PlaceField, PlaceType};
use place_http::ApiError;
use place_ports::{ChangeKind, LoadSummary};
use rust_i18n::t;

use crate::formatting::format_count;
use crate::language::Language;

impl Language {
    pub fn get_field_label(self, field: PlaceField) -> String {
        self.translate_code("field", field.code())
    }

    pub fn get_status_label(self, status: BusinessStatus) -> String {
        self.translate_code("status", status.code())
    }

    pub fn get_place_type_label(self, place_type: PlaceType) -> String {
        self.translate_code("place_type", place_type.code())
    }

    pub fn get_facility_label(self, facility: Facility) -> String {
        self.translate_code("facility", facility.code())
    }

    pub fn format_field_labels(self, fields: impl IntoIterator<Item = PlaceField>) -> String {
        fields.into_iter().map(|field| self.get_field_label(field)).collect::<Vec<_>>().join(", ")
    }

    /// Returns the display text of `value`, which is empty for an empty value.
    pub fn format_value(self, value: &FieldValue) -> String {
        match value {
            FieldValue::Status(status) => self.get_status_label(*status),
            FieldValue::PlaceType(place_type) => self.get_place_type_label(*place_type),
            FieldValue::Facilities(set) => {
                set.iter().map(|facility| self.get_facility_label(facility)).collect::<Vec<_>>().join(", ")
            }
            FieldValue::Position(point) => format!("{:.6}, {:.6}", point.lat(), point.lon()),
            FieldValue::Text(text) => text.clone().unwrap_or_default(),
        }
    }

    /// Returns the decision's label, and a description of the records or values that it applies to.
    pub fn describe_decision(self, decision_kind: &DecisionKind) -> (String, String) {
        let set = |field, value: &FieldValue| format!("{}: {}", self.get_field_label(field), self.format_value(value));
        let records =
            || decision_kind.get_record_keys().iter().map(ToString::to_string).collect::<Vec<_>>().join(" · ");
        match decision_kind {
            DecisionKind::MustLink { .. } => (self.translate_text("decision.must_link"), records()),
            DecisionKind::CannotLink { .. } => (self.translate_text("decision.cannot_link"), records()),
            DecisionKind::LicenceSplit { .. } => (self.translate_text("decision.licence_split"), records()),
            DecisionKind::ProvisionalCannotLink { .. } => {
                (self.translate_text("decision.provisional_cannot_link"), records())
            }
            DecisionKind::LegacyLink { .. } => (self.translate_text("decision.legacy_link"), records()),
            DecisionKind::OverrideFields { overrides: locks, .. } => {
                let values: Vec<String> = locks.iter().map(|lock| set(lock.field, &lock.value)).collect();
                (self.translate_text("decision.override_fields"), values.join(" · "))
            }
            DecisionKind::Unlock { field, .. } => {
                (self.translate_text("decision.unlock"), self.get_field_label(*field))
            }
            DecisionKind::RejectPendingValue { field, value, .. } => {
                (self.translate_text("decision.reject_pending_value"), set(*field, value))
            }
            DecisionKind::LegacyPendingValue { field, value, .. } => {
                (self.translate_text("decision.legacy_pending_value"), set(*field, value))
            }
        }
    }

    pub fn get_change_label(self, kind: ChangeKind) -> String {
        match kind {
            ChangeKind::Created => self.translate_text("change.created"),
            ChangeKind::Updated => self.translate_text("change.updated"),
            ChangeKind::Retired => self.translate_text("change.retired"),
            ChangeKind::Restored => self.translate_text("change.restored"),
            ChangeKind::Adopted => self.translate_text("change.adopted"),
        }
    }

    pub fn format_statistics(self, load: &LoadSummary) -> Vec<(String, String)> {
        let statistics = [
            ("statistics.read", load.read),
            ("statistics.new", load.new),
            ("statistics.changed", load.changed),
            ("statistics.unchanged", load.unchanged),
            ("statistics.withdrawn", load.withdrawn),
            ("statistics.places_created", load.places_created),
            ("statistics.merged", load.merged),
            ("statistics.unlocated", load.unlocated),
            ("statistics.out_of_scope", load.out_of_scope),
            ("statistics.rejected", load.rejected),
        ];
        statistics.map(|(key, count)| (self.translate_text(key), format_count(count))).into()
    }

    /// Returns the display message for `error`. For Korean, this is the API's own message.
    pub fn format_error(self, error: &ApiError) -> String {
        if self == Self::Korean {
            return error.to_single_line();
        }
        if !matches!(error, ApiError::ValidationFailed(_)) {
            return self
                .find_message("error", error.get_code())
                .unwrap_or_else(|| self.translate_text("error.unexpected"));
        }
        let format_field_error = |field: &str| {
            self.find_message("field_error", field)
                .unwrap_or_else(|| t!("error.invalid_field", locale = self.get_tag(), field = field).into_owned())
        };
        error.get_field_names().map(format_field_error).collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_error_in_english_uses_message_of_code_or_fallback() {
        let cases = [
            (ApiError::PlaceNotFound, "No place has this id."),
            (ApiError::MethodNotAllowed, "Something failed on the server. Its log has the cause."),
            (ApiError::missing_field("position"), "The position must lie in South Korea."),
            (ApiError::missing_field("with"), "The value of with is missing, too long or malformed."),
        ];
        for (error, expected) in cases {
            assert_eq!(Language::English.format_error(&error), expected);
        }
    }
}
