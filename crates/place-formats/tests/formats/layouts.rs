use place_domain::rows::ParsedRow;
use place_domain::{BusinessStatus, Category, PlaceType, Source};
use place_formats::{Layout, ReadOptions};

use crate::{LICENCES, read_messages, read_records, read_rows, read_rows_with_options};

#[test]
fn licence_register_is_detected_in_each_layout() {
    let [open, closed] = &read_records(LICENCES)[..] else { panic!() };
    assert_eq!(open.key.to_string(), "MOIS_RESTAURANT 3000000:3000000-101-2019-00007");
    assert!(open.position.unwrap().compute_distance_metres_from(37.56128, 126.97815) < 5.0);
    assert_eq!(
        (closed.status, closed.closed_on.unwrap().to_string().as_str()),
        (Some(BusinessStatus::Closed), "2024-02-03")
    );

    assert_eq!(read_records(LICENCES.replace("폐업,", ","))[1].status, Some(BusinessStatus::Closed));

    let old = "번호,개방서비스명,개방자치단체코드,관리번호,영업상태명,사업장명,도로명전체주소,좌표정보(x),좌표정보(y)\n\
               1,동물병원,3000000,300000001020190007,휴업,노을동물병원,서울특별시 종로구 느티로 5,,\n";
    let seoul = r#"{"DATA":[{"opnsfteamcode":"3000000","mgtno":"300000001020190007","trdstatenm":"휴업","bplcnm":"노을동물병원","rdnwhladdr":"서울특별시 종로구 느티로 5"}]}"#;
    assert_eq!(read_records(old), read_records(seoul));
    assert_eq!(
        (read_records(old)[0].key.to_string().as_str(), read_records(old)[0].status),
        ("MOIS_VET 300000001020190007", Some(BusinessStatus::Unknown))
    );

    let unknown = LICENCES.replace("-101-", "-777-");
    assert!(read_rows(&unknown).unwrap_err().contains("--source"));
    assert!(
        read_rows_with_options(
            &unknown,
            &ReadOptions { source: "MOIS_BATHHOUSE".parse().ok(), ..ReadOptions::default() }
        )
        .is_ok()
    );
}

#[test]
fn pharmacies_are_out_of_scope_without_all_rows() {
    let file = "시설명,카테고리3,지번주소,위도,경도\n솔숲 공원,여행지,서울 종로구 솔골동 1,37.5,127\n솔숲약국,동물약국,서울 종로구 솔골동 2,37.5,127\n";
    let [ParsedRow::Accepted(park), ParsedRow::OutOfScope(_)] = &read_rows(file).unwrap()[..] else { panic!() };
    assert_eq!(park.key.to_string(), "CULTURE_CSV 솔숲공원|서울 종로구 솔골동 1");
    let all = read_rows_with_options(file, &ReadOptions { all_rows: true, ..ReadOptions::default() }).unwrap();
    assert!(matches!(all[1], ParsedRow::Accepted(_)));
}

#[test]
fn api_items_are_extracted_from_response_envelopes() {
    let build_response =
        |items| format!(r#"{{"response":{{"header":{{"resultCode":"0000"}},"body":{{"items":{items}}}}}}}"#);
    let camp = read_records(build_response(
        r#"{"item":[{"contentId":7,"facltNm":"솔숲캠핑장","mapX":"0","mapY":"0","animalCmgCl":"가능"}]}"#,
    ));
    assert_eq!((&camp[0].key.source, camp[0].position), (&Source::GOCAMPING, None));
    assert!(camp[0].get_details().pet_admission.as_ref().unwrap().contains("가능"));
    assert_eq!(
        read_records(build_response(r#"{"item":{"contentid":"8","title":"솔숲"}}"#))[0].key.source,
        Source::TOUR_API
    );
    assert!(read_records(build_response(r#""""#)).is_empty());
    assert!(read_rows(r#"{"response":{"header":{"resultCode":"22"}}}"#).unwrap_err().contains("22"));
}

#[test]
fn unknown_header_suggests_mapping_that_declares_source() {
    let file = "코드,상호,도로명 주소,위도,경도,상태\nA1,달빛목욕탕,서울 종로구 느티로 5,37.5,127,쉼\n";
    let error = read_rows(file).unwrap_err();
    let suggested = error.split_once("\n\n").unwrap().1.replace("ETC", "LEISURE");
    let layout = Layout::from_toml(&format!("{suggested}status = \"상태\"\n[status]\nsuspended = [\"쉼\"]")).unwrap();
    let [ParsedRow::Accepted(bath)] =
        &read_rows_with_options(file, &ReadOptions { layout: Some(layout), ..ReadOptions::default() }).unwrap()[..]
    else {
        panic!()
    };
    assert_eq!((bath.key.to_string().as_str(), bath.status), ("MY_LIST A1", Some(BusinessStatus::Unknown)));
    assert_eq!((Category::of(bath).place_type, bath.position.unwrap().lat()), (PlaceType::Leisure, 37.5));
    assert!(Layout::from_toml("source = \"X1\"\n[columns]\nnmae = \"상호\"").unwrap_err().contains("nmae"));
}

#[test]
fn invalid_row_is_reported_and_other_rows_load() {
    let cases = [
        (LICENCES.replace("폐업,", "미정,"), "미정"),
        (LICENCES.replace("2020-01-02", "01/02/2020"), "인허가일자"),
        (LICENCES.replace("멍멍샾 분식", ""), "name"),
        (LICENCES.replace("멍멍샾 분식", &"가".repeat(501)), "500"),
        (LICENCES.replace("멍멍샾 분식", "멍,멍"), "cells"),
        (LICENCES.replace("3000000-101-2020-00012", "3.22E+17"), "damaged"),
    ];
    for (file, cause) in cases {
        assert!(matches!(&read_rows(&file).unwrap()[..], [ParsedRow::Accepted(_), ParsedRow::Rejected(_)]), "{cause}");
        let [message] = &read_messages(file)[..] else { panic!("{cause}") };
        assert!(message.starts_with("file:3: ") && message.contains(cause), "{cause}: {message}");
    }
    let item = r#"{"source":"PET_TOUR","sourceId":1,"name":"솔숲"}"#;
    let file = format!("{item}\n{{\"source\":\n\n{item}\n");
    assert!(matches!(
        &read_rows(&file).unwrap()[..],
        [ParsedRow::Accepted(_), ParsedRow::Rejected(_), ParsedRow::Accepted(_)]
    ));
    assert!(read_messages(file)[0].starts_with("file:2: "));
}
