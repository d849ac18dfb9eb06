use place_domain::{Place, PlaceId, Position, Record, Source, place_merger};
use place_formats::{ExportWriter, PlaceFormat};
use serde_json::{Value, json};

fn export_places(format: PlaceFormat, names: &[&str]) -> String {
    let place = |name: &&str| {
        place_merger::merge_single_record(
            &Record::new(Source::PET_TOUR, "1", *name),
            Position::clamp_to_bounds(37.5, 127.25),
        )
    };
    let places: Vec<Place> = names.iter().filter_map(place).collect();
    let mut output = ExportWriter::start_places(Vec::new(), format).unwrap();
    output.write_places(&places, |place| Some((PlaceId(uuid::Uuid::nil()), place))).unwrap();
    String::from_utf8(output.finish_file().unwrap()).unwrap()
}

#[test]
fn csv_export_has_bom_and_escapes_formulas() {
    let file = export_places(PlaceFormat::Csv, &["=1+1", "@솔숲", "\"별\", 달\n해"]);
    assert!(file.starts_with("\u{feff}place_id,name,"));
    let names: Vec<String> =
        csv::Reader::from_reader(file.as_bytes()).records().map(|row| row.unwrap()[1].to_owned()).collect();
    assert_eq!(names, ["'=1+1", "'@솔숲", "\"별\", 달\n해"]);
}

#[test]
fn geojson_export_is_valid_for_any_place_count() {
    for names in [&[][..], &["솔숲"], &["솔숲"; 3000]] {
        let collection: Value = serde_json::from_str(&export_places(PlaceFormat::GeoJson, names)).unwrap();
        let features = collection["features"].as_array().unwrap();
        assert_eq!(features.len(), names.len());
        assert!(
            features
                .iter()
                .all(|feature| feature["geometry"] == json!({ "type": "Point", "coordinates": [127.25, 37.5] }))
        );
    }
}
