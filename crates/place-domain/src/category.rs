//! Classifies a record by its source and category codes.

use crate::business_kind::BusinessKind;
use crate::normalize::words::VOCABULARY;
use crate::{Category, PlaceType, Record, Source};

impl Category {
    /// Returns the category of `record`: [`crate::Details::category`] if it is set, or else the one that its source and
    /// category codes imply.
    ///
    /// ```
    /// use place_domain::{Category, PlaceType, Record, Source};
    /// let mut trail = Record::new(Source::PET_TOUR, "1", "솔숲길");
    /// trail.lcls3 = Some("LS011900".into());
    /// assert_eq!(Category::of(&trail).place_type, PlaceType::Park);
    /// ```
    pub fn of(record: &Record) -> Self {
        record.get_details().category.unwrap_or_else(|| Self {
            place_type: record.key.source.get_place_type().unwrap_or_else(|| derive_place_type(record)),
            supply_point: matches!(get_trimmed_code(&record.lcls2), "반려동물용품" | "SH05" | "SH07"),
        })
    }
}

/// Returns the kind of business that the category of `record` implies.
pub fn get_listed_kind(record: &Record) -> Option<BusinessKind> {
    let category = Category::of(record);
    Some(match (category.place_type, get_trimmed_code(&record.lcls2)) {
        (PlaceType::Park | PlaceType::Leisure, _) => BusinessKind::Sight,
        (PlaceType::Camping, _) => BusinessKind::Camp,
        (PlaceType::Cafe, _) => BusinessKind::Cafe,
        (PlaceType::Stay, _) => BusinessKind::Stay,
        (PlaceType::Culture, _) => BusinessKind::Museum,
        (PlaceType::Restaurant, _) => BusinessKind::Restaurant,
        (PlaceType::Vet, _) => BusinessKind::Clinic,
        (PlaceType::Etc, "동물약국") => BusinessKind::Pharmacy,
        (PlaceType::Etc, "미용" | "위탁관리") => BusinessKind::Grooming,
        (PlaceType::Etc, level_2_code) if category.supply_point || level_2_code.starts_with("SH") => BusinessKind::Shop,
        (PlaceType::Etc, _) => return None,
    })
}

/// Returns the kind of `record`, whose name implies `named_kind`.
pub fn infer_kind(record: &Record, named_kind: Option<BusinessKind>) -> Option<BusinessKind> {
    use BusinessKind::*;
    let source = &record.key.source;
    // A list of car parks or toilets often names each only after the place that it serves.
    let get_source_kind = |word| match word {
        "PARKING" => Some(Parking),
        "TOILET" | "TOILETS" | "RESTROOM" | "RESTROOMS" => Some(Toilet),
        _ => None,
    };
    if !source.is_built_in()
        && let Some(kind) = source.get_name().split('_').find_map(get_source_kind)
    {
        return Some(kind);
    }
    let find_category_word = || {
        let levels = [&record.lcls3, &record.lcls2, &record.lcls1].map(get_trimmed_code);
        levels.into_iter().find_map(|level| VOCABULARY.find_words(level).filter_map(|(_, word)| word.kind).last())
    };
    match named_kind {
        // Catalogues file clinics under pharmacies and campsites under sights, so the name takes precedence.
        Some(Clinic | Pharmacy | Camp | Library | Parking | Toilet) if !source.is_licence_register() => named_kind,
        _ => get_listed_kind(record).or_else(find_category_word).or(named_kind),
    }
}

fn derive_place_type(record: &Record) -> PlaceType {
    use PlaceType::*;
    let level_1_code = if record.key.source == Source::CULTURE_CSV { "" } else { get_trimmed_code(&record.lcls1) };
    match (level_1_code, get_trimmed_code(&record.lcls2), get_trimmed_code(&record.lcls3)) {
        (_, _, "LS011900") => Park,
        (_, "여행지" | "NA01" | "NA02" | "NA03" | "NA04" | "NA05" | "VE02" | "VE03" | "EX03" | "EX05" | "EX06", _) => {
            Park
        }
        (_, "박물관" | "미술관" | "문예회관" | "HS01" | "HS02" | "HS03" | "HS04" | "VE04" | "VE07", _) => {
            Culture
        }
        (_, "VE01" | "EX02" | "EX07" | "LS02" | "LS03" | "LS04", _) => Leisure,
        (_, "펜션" | "호텔" | "AC01" | "AC02" | "AC03" | "AC04" | "AC06" | "VE05", _) => Stay,
        (_, "AC05", _) => Camping,
        (_, "카페" | "FD02" | "FD05", _) => Cafe,
        (_, "식당" | "FD01", _) => Restaurant,
        (_, "동물병원", _) => Vet,
        (_, "VE06" | "VE09" | "VE10" | "VE12" | "SH01" | "SH02" | "SH05" | "SH06" | "SH07", _) => Etc,
        ("NA" | "VE", ..) => Park,
        ("HS", ..) => Culture,
        ("EX" | "LS", ..) => Leisure,
        ("AC", ..) => Stay,
        ("FD", ..) => Restaurant,
        _ => Etc,
    }
}

fn get_trimmed_code(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or_default().trim_ascii()
}
