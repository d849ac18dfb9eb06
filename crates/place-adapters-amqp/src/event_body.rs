//! The JSON body of a published event.

use place_domain::{PlaceId, convert_utc_to_kst};
use place_ports::{AGGREGATE_TYPE, EVENT_TYPE, Event};
use serde::Serialize;
use uuid::Uuid;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EventBody {
    event_id: Uuid,
    event_type: &'static str,
    /// ISO 8601 in Korea Standard Time, without an offset.
    occurred_at: String,
    aggregate_type: &'static str,
    aggregate_id: PlaceId,
    data: EventData,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EventData {
    place_id: PlaceId,
}

pub fn serialize_event(event: &Event) -> String {
    let body = EventBody {
        event_id: event.id,
        event_type: EVENT_TYPE,
        occurred_at: format!("{:?}", convert_utc_to_kst(event.occurred_at)),
        aggregate_type: AGGREGATE_TYPE,
        aggregate_id: event.place,
        data: EventData { place_id: event.place },
    };
    serde_json::to_string(&body).expect("an event body has only string keys")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serialize_event_writes_fields_in_order_with_kst_time() {
        let event = Event {
            id: Uuid::from_u128(1),
            place: PlaceId(Uuid::from_u128(2)),
            occurred_at: "2024-01-31T15:04:05.123456Z".parse().unwrap(),
        };
        let expected = concat!(
            r#"{"eventId":"00000000-0000-0000-0000-000000000001","eventType":"place.updated","#,
            r#""occurredAt":"2024-02-01T00:04:05.123456","aggregateType":"Place","#,
            r#""aggregateId":"00000000-0000-0000-0000-000000000002","#,
            r#""data":{"placeId":"00000000-0000-0000-0000-000000000002"}}"#,
        );
        assert_eq!(serialize_event(&event), expected);
    }
}
