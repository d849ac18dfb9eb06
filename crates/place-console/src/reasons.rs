//! The sentences that explain a link, a review pair or a status. English is the domain's `Display` text, and Korean is
//! built from the catalogue.

use place_domain::{Code, Evidence, Link, LinkReason, RecordKey, StatusReason};
use place_formats::FIRST_RECORD_REASON;
use rust_i18n::t;

use crate::language::Language;

impl Language {
    /// Explains why a record is in its place. `link` is `None` for the place's first record.
    pub fn format_link(self, link: Option<&Link>) -> String {
        match (self, link) {
            (Self::English, None) => FIRST_RECORD_REASON.to_owned(),
            (Self::English, Some(link)) => link.to_string(),
            (_, None) => self.translate_text("link.first_record"),
            (_, Some(link)) => {
                let reason = self.format_link_reason(&link.reason);
                t!("link.to_record", locale = self.get_tag(), record = link.to, reason = reason).into_owned()
            }
        }
    }

    pub fn format_link_reason(self, reason: &LinkReason) -> String {
        let locale = self.get_tag();
        let format_with_evidence = |key: &str, evidence: &Evidence| {
            t!(key, locale = locale, evidence = self.format_evidence(evidence)).into_owned()
        };
        match reason {
            _ if self == Self::English => reason.to_string(),
            LinkReason::Matched(evidence) => self.format_evidence(evidence),
            LinkReason::TransitiveConflict(evidence) => format_with_evidence("link.transitive_conflict", evidence),
            LinkReason::BlockedByDecision(evidence) => format_with_evidence("link.blocked_by_decision", evidence),
            LinkReason::Legacy(evidence) => format_with_evidence("link.legacy", evidence),
            LinkReason::LicenceSplit(evidence) => format_with_evidence("link.licence_split", evidence),
            LinkReason::Decided { author } => t!("link.decided", locale = locale, author = author).into_owned(),
            LinkReason::Retained { author } => t!("link.retained", locale = locale, author = author).into_owned(),
        }
    }

    pub fn format_evidence(self, evidence: &Evidence) -> String {
        if self == Self::English {
            return evidence.to_string();
        }
        let locale = self.get_tag();
        let building = evidence.same_building.map(|is_same| {
            self.translate_text(if is_same { "evidence.same_building" } else { "evidence.different_addresses" })
        });
        let distance = evidence
            .distance_metres
            .map(|metres| t!("evidence.distance", locale = locale, metres = metres).into_owned());
        let phone = evidence.same_phone.map(|is_same| {
            self.translate_text(if is_same { "evidence.same_phone" } else { "evidence.different_phones" })
        });
        let facts: Vec<String> = [building, distance, phone].into_iter().flatten().collect();
        let rule = self.translate_code("rule", evidence.rule.code());
        if facts.is_empty() {
            return rule;
        }
        t!("evidence.with_facts", locale = locale, rule = rule, facts = facts.join(", ")).into_owned()
    }

    pub fn format_status_reason(self, reason: &StatusReason) -> String {
        let locale = self.get_tag();
        let format_record = |record: &RecordKey| {
            let key =
                if record.source.is_licence_register() { "status_reason.licence" } else { "status_reason.record" };
            t!(key, locale = locale, record = record).into_owned()
        };
        let message = match reason {
            _ if self == Self::English => return reason.to_string(),
            StatusReason::OpenLicence { source } => t!("status_reason.open_licence", locale = locale, source = source),
            StatusReason::Listed { source } => t!("status_reason.listed", locale = locale, source = source),
            StatusReason::Closed { record, closed_on: Some(date) } => {
                t!("status_reason.closed_on", locale = locale, record = format_record(record), date = date)
            }
            StatusReason::Closed { record, closed_on: None } => {
                t!("status_reason.closed", locale = locale, record = format_record(record))
            }
            StatusReason::Delisted { record } => {
                t!("status_reason.delisted", locale = locale, record = format_record(record))
            }
            StatusReason::Suspended { record } => {
                t!("status_reason.suspended", locale = locale, record = format_record(record))
            }
            StatusReason::Curator => return self.translate_text("status_reason.curator"),
        };
        message.into_owned()
    }
}

#[cfg(test)]
mod tests {
    use chrono::NaiveDate;
    use place_domain::{Rule, Source};

    use super::*;

    fn build_key(source: Source, id: &str) -> RecordKey {
        RecordKey { source, id: id.to_owned() }
    }

    #[test]
    fn format_link_reason_in_korean_leaves_no_english_for_any_rule() {
        for (rule, is_same) in Rule::ALL.iter().zip([true, false].into_iter().cycle()) {
            let build_evidence = || Evidence {
                score_permille: 900,
                rule: *rule,
                distance_metres: Some(7),
                same_building: Some(is_same),
                same_phone: Some(is_same),
            };
            for build_reason in [
                LinkReason::Matched,
                LinkReason::TransitiveConflict,
                LinkReason::BlockedByDecision,
                LinkReason::Legacy,
                LinkReason::LicenceSplit,
            ] {
                let korean = Language::Korean.format_link_reason(&build_reason(build_evidence()));
                assert!(!korean.replace("7m", "").contains(|c: char| c.is_ascii_lowercase()), "{korean}");
            }
        }
    }

    #[test]
    fn format_evidence_in_korean_lists_only_known_facts() {
        let rule = Rule::ALL[0];
        let cases = [
            (None, None, None, ""),
            (None, Some(0), None, " (0m 거리)"),
            (Some(true), Some(5), Some(false), " (같은 건물, 5m 거리, 다른 전화)"),
        ];
        for (same_building, distance_metres, same_phone, expected_facts) in cases {
            let evidence = Evidence { score_permille: 900, rule, distance_metres, same_building, same_phone };
            let expected = Language::Korean.translate_code("rule", rule.code()) + expected_facts;
            assert_eq!(Language::Korean.format_evidence(&evidence), expected);
        }
    }

    #[test]
    fn format_link_keeps_id_and_author_verbatim() {
        for text in ["with record ", "same phone", "%{reason} %{author} %{record}", "link.first_record", "<b>"] {
            let link =
                Link { to: build_key(Source::MOIS_VET, text), reason: LinkReason::Decided { author: text.to_owned() } };
            assert_eq!(
                [Language::English, Language::Korean].map(|language| language.format_link(Some(&link))),
                [
                    format!("with MOIS_VET {text}: decided by {text}"),
                    format!("MOIS_VET {text} 레코드와 연결됨: {text}의 결정으로 합침"),
                ]
            );
        }
    }

    #[test]
    fn format_link_without_link_names_first_record() {
        assert_eq!(Language::English.format_link(None), FIRST_RECORD_REASON);
        assert_eq!(Language::Korean.format_link(None), "장소의 첫 레코드");
    }

    #[test]
    fn format_status_reason_translates_every_variant_and_keeps_id_verbatim() {
        let licence = || build_key(Source::MOIS_VET, "7");
        let cases = [
            (StatusReason::OpenLicence { source: Source::MOIS_VET }, "MOIS_VET에 영업 중인 인허가가 있음"),
            (StatusReason::Listed { source: Source::PET_TOUR }, "PET_TOUR에 등재됨"),
            (
                StatusReason::Closed { record: licence(), closed_on: NaiveDate::from_ymd_opt(2024, 1, 31) },
                "인허가 MOIS_VET 7: 2024-01-31에 폐업함",
            ),
            (StatusReason::Closed { record: licence(), closed_on: None }, "인허가 MOIS_VET 7: 폐업함"),
            (StatusReason::Suspended { record: licence() }, "인허가 MOIS_VET 7: 휴업 중임"),
            (
                StatusReason::Delisted { record: build_key(Source::PET_TOUR, "with record ") },
                "레코드 PET_TOUR with record : 목록에서 빠짐",
            ),
            (StatusReason::Curator, "큐레이터가 지정함"),
        ];
        for (reason, expected) in cases {
            assert_eq!(Language::Korean.format_status_reason(&reason), expected);
            assert_eq!(Language::English.format_status_reason(&reason), reason.to_string());
        }
    }
}
