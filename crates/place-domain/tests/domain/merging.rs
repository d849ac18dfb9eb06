use chrono::NaiveDate;
use place_domain::{BusinessStatus, Cuisine, PlaceType, Record, Source};

use crate::{build_record, resolve_place_values};

const CLINIC: &str = "노을동물병원; 서울 성북구 느티로 5; 0";

fn build_date(year: i32) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(year, 1, 1)
}

fn build_licence(id: &str, status: BusinessStatus, permitted_year: i32, modified_year: i32) -> Record {
    let (permitted_on, modified_at) = (build_date(permitted_year), build_date(modified_year).map(Into::into));
    Record { status: Some(status), permitted_on, modified_at, ..build_record(id, &format!("vet; {CLINIC}")) }
}

fn mark_withdrawn(record: Record) -> Record {
    Record { withdrawn: true, ..record }
}

#[test]
fn fields_follow_precedence_and_skip_placeholders() {
    let mut tour = build_record("1", "tour; 솔숲 공원; 서울 성북구 느티로 5; 0; 정보없음");
    tour.edit_details(|details| (details.overview, details.homepage) = (Some("숲길".into()), Some("정보없음".into())));
    let mut culture = build_record("2", "culture; 솔숲공원; 서울 성북구 느티로 5; 9; 025550100");
    culture.edit_details(|details| {
        (details.overview, details.homepage) = (Some("관광지".into()), Some("example.org".into()))
    });
    let place = resolve_place_values([culture, tour]).remove(0);
    assert_eq!((place.name.as_str(), place.overview.as_deref()), ("솔숲 공원", Some("숲길")));
    assert_eq!((place.tel.as_deref(), place.tel_source), (Some("02-555-0100"), Some(Source::CULTURE_CSV)));
    assert_eq!(place.homepage.as_deref(), Some("http://example.org"));
    assert_eq!(place.district_code, Some(11290));
}

#[test]
fn licence_register_determines_status() {
    use BusinessStatus::{Active, Closed, Unknown};
    let cases = [
        ("no licence", vec![], Active, "listed by"),
        ("closed", vec![build_licence("3000000A", Closed, 2010, 2020)], Closed, "3000000A"),
        ("suspended", vec![build_licence("3000000A", Unknown, 2010, 2020)], Unknown, "suspended"),
        (
            "successor",
            vec![build_licence("3000000A", Closed, 2010, 2020), build_licence("3000000B", Active, 2020, 2020)],
            Active,
            "open licence",
        ),
        (
            "reissued, then closed",
            vec![build_licence("3000000A", Active, 2010, 2020), build_licence("3999999A", Closed, 2010, 2026)],
            Closed,
            "3999999A",
        ),
        ("withdrawn", vec![mark_withdrawn(build_licence("3000000A", Active, 2010, 2020))], Active, "listed by"),
    ];
    for (case, licences, status, evidence) in cases {
        let mut listing = build_record("1", &format!("culture; {CLINIC}"));
        listing.edit_details(|details| details.data_base_date = build_date(2027));
        let [place] = &resolve_place_values(licences.into_iter().chain([listing]))[..] else {
            panic!("{case}: not one place")
        };
        assert_eq!(place.status, status, "{case}");
        assert!(place.status_reason.to_string().contains(evidence), "{case}: {}", place.status_reason);
    }
    assert_eq!(
        resolve_place_values([mark_withdrawn(build_licence("3000000A", Active, 2010, 2020))])[0].status,
        Unknown
    );
    assert!(resolve_place_values([build_licence("3000000A", Closed, 2010, 2020)]).is_empty());
}

#[test]
fn closed_campsite_licence_does_not_close_park() {
    let park = build_record("1", "tour; 솔숲공원; 서울 성북구 느티로 5; 0; -; VE03");
    let camp = Record {
        status: Some(BusinessStatus::Closed),
        ..build_record("2", "MOIS_CAMP; 솔숲공원; 서울 성북구 느티로 5; 0")
    };
    assert_eq!(resolve_place_values([park, camp])[0].status, BusinessStatus::Active);
}

#[test]
fn latest_catalogue_record_determines_status() {
    use BusinessStatus::{Active, Closed};
    let build_listing = |source: &str, status, year| Record {
        status,
        modified_at: build_date(year).map(Into::into),
        ..build_record(&year.to_string(), &format!("{source}; {CLINIC}"))
    };
    let cases = [
        ("reopened in one catalogue", ("tour", Some(Closed), 2021), ("tour", Some(Active), 2026), Active),
        ("listed again in one catalogue", ("tour", Some(Closed), 2021), ("tour", None, 2026), Active),
        ("open in another catalogue", ("tour", Some(Closed), 2021), ("culture", Some(Active), 2026), Active),
        ("only listed in another catalogue", ("tour", Some(Closed), 2021), ("culture", None, 2026), Closed),
        ("closed in another catalogue", ("tour", Some(Active), 2021), ("culture", Some(Closed), 2026), Closed),
    ];
    for (case, older, newer, expected) in cases {
        let listings = [older, newer].map(|(source, status, year)| build_listing(source, status, year));
        assert_eq!(
            resolve_place_values(listings).iter().map(|place| place.status).collect::<Vec<_>>(),
            [expected],
            "{case}"
        );
    }
}

#[test]
fn restaurant_keeps_cuisine_when_merged_with_higher_precedence_pension() {
    let pension = build_record("1", "culture; 소담; 서울 성북구 느티로 5; 0; -; 펜션");
    let restaurant =
        Record { lcls1: Some("한식".into()), ..build_record("2", "food; 소담; 서울 성북구 느티로 5; 0") };
    let [place] = &resolve_place_values([pension, restaurant])[..] else { panic!("not one place") };
    assert_eq!((place.place_type, place.cuisine), (PlaceType::Stay, Some(Cuisine::Korean)));
}

#[test]
fn retracted_licence_supplies_no_status_or_value() {
    let listing = build_record("1", &format!("culture; {CLINIC}"));
    let closed =
        Record { tel: Some("02-555-0100".into()), ..build_licence("3000000A", BusinessStatus::Closed, 2010, 2020) };
    let retracted = Record { withdrawn: true, retracted: true, ..closed };
    assert_eq!(resolve_place_values([listing.clone(), retracted]), resolve_place_values([listing]));
}
