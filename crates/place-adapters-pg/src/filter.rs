//! Translates a [`PlaceFilter`] into indexable conditions on `places`.

use diesel::pg::Pg;
use diesel::sql_types::{Array, Bool, Double, Text};
use diesel::{
    BoolExpressionMethods, BoxableExpression, ExpressionMethods, IntoSql, NullableExpressionMethods,
    PgArrayExpressionMethods, PgExpressionMethods, TextExpressionMethods,
};
use place_domain::{Area, BusinessStatus, Code, Cuisine, Position, PositionOrigin, Sido, name_key};
use place_ports::{Bounds, PlaceFilter, Point};
use postgis_diesel::functions::{st_x, st_y};
use postgis_diesel::operators::distance_2d;

use crate::functions::{concat_ws, find_capture, geography, is_within_distance, place_terms, strpos};
use crate::schema::places;
use crate::tables::places::build_point;

/// Captures the first 읍, 면 or 동 in an address.
const TOWN_PATTERN: &str = "[ (]([가-힣]+[읍면동])[0-9 ,)]";

pub type PlaceExpression<T> = Box<dyn BoxableExpression<places::table, Pg, SqlType = T>>;

/// A `WHERE` condition. Null rejects a row just as false does, so nullable operands use `assume_not_null`.
pub type PlaceCondition = PlaceExpression<Bool>;

pub fn build_filter_condition(filter: &PlaceFilter) -> PlaceCondition {
    let mut conditions: Vec<PlaceCondition> = Vec::new();
    if let Some((centre, radius_metres)) = filter.near.zip(filter.radius_metres) {
        conditions.push(build_circle_condition(Circle { centre, radius_metres }));
    }
    conditions.extend(filter.bounds.map(build_bounds_condition));

    let mut required_terms: Vec<String> = filter.facilities.iter().map(ToString::to_string).collect();
    if let Some(key) = filter.name.as_deref().map(name_key) {
        required_terms.extend(key.chars().map(String::from));
        conditions.push(Box::new(strpos(places::search_text, key).gt(0)));
    }
    if !required_terms.is_empty() {
        conditions.push(Box::new(build_terms().contains(required_terms)));
    }
    if let Some(area) = &filter.district {
        conditions.push(Box::new(build_terms().overlaps_with(list_area_terms(area))));
        // The terms are exact unless a district lies only partly in the area.
        if !area.excluded_towns.is_empty() {
            conditions.push(build_area_condition(area));
        }
    }

    let types: Vec<&'static str> = filter.types.iter().map(|it| it.code()).collect();
    conditions.extend(build_code_condition("place_type", &types));
    // The term index is not selective for `Korean` and has no term for `Active`, so those compare the column.
    let cuisines: Vec<&'static str> = filter.cuisines.iter().map(|it| it.code()).collect();
    if filter.cuisines.contains(&Cuisine::Korean) {
        conditions.push(Box::new(places::cuisine.assume_not_null().eq_any(cuisines)));
    } else {
        conditions.extend(build_code_condition("cuisine", &cuisines));
    }
    let statuses: Vec<&'static str> = filter.statuses.iter().map(|it| it.code()).collect();
    if filter.statuses.contains(&BusinessStatus::Active) {
        conditions.push(Box::new(places::status.eq_any(statuses)));
    } else {
        conditions.extend(build_code_condition("status", &statuses));
    }
    build_conjunction(conditions)
}

/// Returns the spherical distance from `origin`, in metres. The index `places_by_position` can order by it.
pub fn build_distance(origin: Point) -> PlaceExpression<Double> {
    Box::new(distance_2d(geography(places::position), geography(build_point(origin.lat, origin.lon))))
}

/// Returns the condition that each word of `text` names the province or district, or occurs in the name or an address.
/// It cannot use an index.
pub fn build_word_condition(text: &str) -> PlaceCondition {
    let words: Vec<&str> = text.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
    // A word that starts with a digit joins the preceding road name in one phrase.
    let phrases = words.chunk_by(|_, next| next.starts_with(|c: char| c.is_ascii_digit())).map(|words| words.join(" "));
    build_conjunction(phrases.take(8).map(|phrase| build_phrase_condition(&phrase)).collect())
}

fn build_phrase_condition(phrase: &str) -> PlaceCondition {
    let mut condition: PlaceCondition = Box::new(
        strpos(places::address_road.assume_not_null(), phrase.to_owned())
            .gt(0)
            .or(strpos(places::address_jibun.assume_not_null(), phrase.to_owned()).gt(0))
            .or(strpos(places::search_text, name_key(phrase)).gt(0)),
    );
    // In a phrase, a number is a building or lot number, never an area code.
    if let Some(area) = phrase.parse::<Area>().ok().filter(|_| !phrase.contains(|c: char| c.is_ascii_digit())) {
        condition = Box::new(build_area_condition(&area).or(condition));
    }
    if let Some(sido) = Sido::from_name(phrase) {
        condition = Box::new(places::sido_code.assume_not_null().eq(i16::from(sido.code())).or(condition));
    }
    condition
}

fn build_conjunction(conditions: Vec<PlaceCondition>) -> PlaceCondition {
    match conditions.into_iter().reduce(|all, next| -> PlaceCondition { Box::new(all.and(next)) }) {
        Some(conjunction) => conjunction,
        None => Box::new(true.into_sql::<Bool>()),
    }
}

#[derive(Clone, Copy)]
pub struct Circle {
    pub centre: Point,
    pub radius_metres: f64,
}

/// Returns a circle around the part of `bounds` that lies in Korea. The spatial index supports only radius queries.
pub fn compute_enclosing_circle(bounds: Bounds) -> Circle {
    let [south_west, north_east] =
        [bounds.south_west, bounds.north_east].map(|corner| Position::clamp_to_bounds(corner.lat, corner.lon));
    let [lat, lon] = [Position::lat, Position::lon].map(|of| of(&south_west).midpoint(of(&north_east)));
    let centre = Position::new(lat, lon, PositionOrigin::Original).unwrap_or(south_west);
    Circle { centre: Point { lat, lon }, radius_metres: centre.compute_distance_metres(&south_west) * 1.001 + 1.0 }
}

fn build_circle_condition(Circle { centre, radius_metres }: Circle) -> PlaceCondition {
    let centre = geography(build_point(centre.lat, centre.lon));
    Box::new(is_within_distance(geography(places::position), centre, radius_metres, false))
}

fn build_bounds_condition(bounds: Bounds) -> PlaceCondition {
    Box::new(
        build_circle_condition(compute_enclosing_circle(bounds))
            .and(st_x(places::position).between(bounds.south_west.lon, bounds.north_east.lon))
            .and(st_y(places::position).between(bounds.south_west.lat, bounds.north_east.lat)),
    )
}

/// Returns the expression of the index `places_by_term`.
fn build_terms() -> PlaceExpression<Array<Text>> {
    Box::new(place_terms(
        places::search_text,
        places::place_type,
        places::cuisine,
        places::status,
        places::facilities,
        places::sido_code,
        places::district_code,
        places::district_name,
    ))
}

/// Returns the condition that a place has the term of one of `codes`, or `None` if `codes` is empty.
fn build_code_condition(term_prefix: &str, codes: &[&str]) -> Option<PlaceCondition> {
    if codes.is_empty() {
        return None;
    }
    let terms: Vec<String> = codes.iter().map(|code| format!("{term_prefix} {code}")).collect();
    Some(Box::new(build_terms().overlaps_with(terms)))
}

/// Returns search terms such that every place in `area` has at least one of them in [`build_terms`].
fn list_area_terms(area: &Area) -> Vec<String> {
    let provinces = area.provinces.iter().map(|province| format!("area {}", province.code()));
    let codes = area.district_codes.iter().map(|code| format!("area {code}"));
    let names = area.district_names.iter().map(|name| format!("area {name}"));
    provinces.chain(codes).chain(names).collect()
}

/// Returns the exact condition for a place in `area`. It cannot use an index.
fn build_area_condition(area: &Area) -> PlaceCondition {
    let provinces: Vec<i16> = area.provinces.iter().map(|province| i16::from(province.code())).collect();
    let codes: Vec<i32> = area.district_codes.iter().map(|code| code.cast_signed()).collect();
    let is_in_district = places::sido_code
        .assume_not_null()
        .eq_any(provinces)
        .or(places::district_code.assume_not_null().eq_any(codes))
        .or(places::district_name.assume_not_null().eq_any(area.district_names.clone()));

    let excluded_towns: Vec<String> = area.excluded_towns.iter().map(|(code, town)| format!("{code} {town}")).collect();
    let town = find_capture(concat_ws(" ", "", places::address_jibun, places::address_road, ""), TOWN_PATTERN);
    let district_and_town =
        places::district_code.assume_not_null().cast::<Text>().concat(" ").concat(town.assume_not_null());
    // The comparison is null for a place without a district or town, which is not excluded.
    Box::new(is_in_district.and(district_and_town.eq_any(excluded_towns).is_distinct_from(true)))
}
