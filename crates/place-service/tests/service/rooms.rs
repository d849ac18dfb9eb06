use place_test_support::http::{ApiClient, ApiResponse};
use place_test_support::proxy::TcpProxy;
use place_test_support::test_app::{Server, TestApp};
use place_test_support::{broker, build_bulk_item, expect_string, pluck_field, require_env_var, wait_until};
use serde_json::{Value, json};

fn create_app() -> TestApp {
    TestApp::new().with_broker().with_env_var("PLACE_GUIDE__ENABLED", true)
}

fn create_room(owner: &ApiClient) -> String {
    expect_string(
        &owner.send_json("POST /api/v1/rooms", json!({ "name": "주말", "color": "#ff0000" })).assert_status(201).json["data"]
            ["id"],
    )
}

fn save_pins(member: &ApiClient, rooms: &[&str], places: &[&str]) -> ApiResponse {
    member.send_json(
        "POST /api/v1/rooms/pins",
        json!({ "roomIds": rooms, "placeIds": places, "url": "https://example.org/post" }),
    )
}

fn list_pins(member: &ApiClient, room: &str) -> Value {
    member.get_data(&format!("/api/v1/pins?roomId={room}"))
}

/// A room with one pin, its owner, and a guest who has not joined it.
struct RoomFixture {
    owner: ApiClient,
    guest: ApiClient,
    place_id: String,
    room_id: String,
    room_path: String,
    _server: Server,
    _app: TestApp,
}

impl RoomFixture {
    fn create_fixture() -> Self {
        let app = create_app();
        let server = app.start_server();
        let (owner, guest) = (server.sign_up("owner"), server.sign_up("guest"));
        let [place_id] = server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
        let room_id = create_room(&owner);
        save_pins(&owner, &[&room_id], &[&place_id]).assert_status(202);
        wait_until("the pin appears", || app.count_rows("pins") == 1);
        let room_path = format!("/api/v1/rooms/{room_id}");
        Self { owner, guest, place_id, room_id, room_path, _server: server, _app: app }
    }

    fn create_invite_code(&self) -> Value {
        let response = self.owner.send_request(&format!("POST {}/invitations", self.room_path));
        response.assert_status(200).json["data"]["code"].take()
    }

    fn join_as_guest(&self, invite_code: &Value) -> ApiResponse {
        self.guest.send_json(&format!("POST {}/members", self.room_path), json!({ "inviteCode": invite_code }))
    }

    fn assert_guest_forbidden(&self) {
        let Self { owner, guest, place_id, room_id, room_path, .. } = self;
        let pin_path = format!("/api/v1/pins/{}", expect_string(&list_pins(owner, room_id)[0]["id"]));
        let request_lines = [
            format!("GET {room_path}"),
            format!("PATCH {room_path}"),
            format!("GET {room_path}/members"),
            format!("POST {room_path}/invitations"),
            format!("PUT {room_path}/owner"),
            format!("DELETE {room_path}/members/me"),
            format!("GET /api/v1/pins?roomId={room_id}"),
            format!("GET {pin_path}"),
            format!("DELETE {pin_path}"),
        ];
        for request_line in request_lines {
            let body = match request_line.split_once(' ').unwrap().0 {
                "PATCH" => json!({ "name": "뺏음" }),
                "PUT" => json!({ "nextOwnerId": room_id }),
                _ => json!({}),
            };
            guest.send_json(&request_line, body).assert_error(403, "NOT_ROOM_MEMBER");
        }
        save_pins(guest, &[room_id], &[place_id]).assert_status(403);
    }
}

#[test]
fn room_is_accessible_only_between_joining_and_leaving() {
    let fixture = RoomFixture::create_fixture();
    fixture.assert_guest_forbidden();

    fixture.join_as_guest(&fixture.create_invite_code()).assert_status(200);
    let rooms = fixture.guest.get_data(&format!("/api/v1/rooms?showHasPlaceId={}", fixture.place_id));
    assert_eq!(rooms[1]["hasPlace"], true);
    assert_eq!(rooms[1]["pinCount"], 1);
    assert_eq!(rooms[1]["memberCount"], 2);

    fixture.guest.send_request(&format!("DELETE {}/members/me", fixture.room_path)).assert_status(200);
    fixture.assert_guest_forbidden();
}

#[test]
fn room_ownership_transfer_moves_right_to_edit_and_to_leave() {
    let fixture = RoomFixture::create_fixture();
    fixture.join_as_guest(&fixture.create_invite_code()).assert_status(200);
    let RoomFixture { owner, guest, room_path, .. } = &fixture;
    guest.send_json(&format!("PATCH {room_path}"), json!({ "name": "뺏음" })).assert_error(403, "NOT_ROOM_OWNER");
    owner.send_request(&format!("DELETE {room_path}/members/me")).assert_error(409, "OWNER_TRANSFER_REQUIRED");

    let member_ids = pluck_field(&owner.get_data(&format!("{room_path}/members")), "/userId");
    let [owner_id, guest_id] = &member_ids[..] else { panic!("expected 2 members, got {member_ids:?}") };
    owner.send_json(&format!("PUT {room_path}/owner"), json!({ "nextOwnerId": guest_id })).assert_status(200);
    let edited = guest.send_json(&format!("PATCH {room_path}"), json!({ "description": "산책" })).assert_status(200);
    assert_eq!(edited.json["data"]["name"], "주말");

    guest.send_json(&format!("PUT {room_path}/owner"), json!({ "nextOwnerId": owner_id })).assert_status(200);
    guest.send_request(&format!("DELETE {room_path}/members/me")).assert_status(200);
    fixture.assert_guest_forbidden();
}

#[test]
fn invitation_to_personal_room_returns_403() {
    let app = create_app();
    let server = app.start_server();
    let owner = server.sign_up("owner");
    let room_id = expect_string(&owner.get_data("/api/v1/rooms")[0]["id"]);
    owner
        .send_request(&format!("POST /api/v1/rooms/{room_id}/invitations"))
        .assert_error(403, "PERSONAL_ROOM_NOT_ALLOWED");
}

#[test]
fn join_after_ten_wrong_invite_codes_returns_429() {
    let fixture = RoomFixture::create_fixture();
    let invite_code = fixture.create_invite_code();
    // A successful join does not count as an attempt.
    fixture.join_as_guest(&invite_code).assert_status(200);
    fixture.guest.send_request(&format!("DELETE {}/members/me", fixture.room_path)).assert_status(200);

    for _ in 0..10 {
        fixture.join_as_guest(&json!("AAAAAA")).assert_status(404);
    }
    fixture.join_as_guest(&json!("AAAAAA")).assert_status(429);
    fixture.join_as_guest(&invite_code).assert_status(429);
}

#[test]
fn duplicate_pin_notifies_once_if_worker_crashes_before_ack() {
    /// The frame size (13), class id (60) and method id (80) of `basic.ack`.
    const BASIC_ACK_FRAME_PREFIX: &[u8] = &[0, 0, 0, 13, 0, 60, 0, 80];
    let (app, broker_proxy) = (create_app(), TcpProxy::start_proxy(&require_env_var("TEST_AMQP_URL")));
    broker_proxy.drop_matching_writes(Some(BASIC_ACK_FRAME_PREFIX));
    let first_server = app.start_server_with_env(&[("AMQP_URL", &broker_proxy.url)]);
    let [known, new] = first_server
        .load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0), build_bulk_item("PET_TOUR", "2", "달빛", 9)]);
    let mut member = first_server.sign_up("member");
    let rooms = [create_room(&member), create_room(&member)];
    for (places, save_count) in [(&[known.as_str()][..], 1), (&[&known, &new], 2)] {
        save_pins(&member, &[&rooms[0], &rooms[1]], places).assert_status(202);
        wait_until("the save commits", || app.count_rows("processed_save_ids") == save_count);
    }
    drop(first_server);

    let server = app.start_server();
    member.base_url.clone_from(&server.base_url);
    let queue = format!("{}.saves", app.name);
    let is_queue_drained = || {
        let passive = lapin::options::QueueDeclareOptions { passive: true, ..Default::default() };
        let state = broker::with_channel(async |channel| {
            channel.queue_declare(queue.as_str().into(), passive, Default::default()).await
        });
        state.is_ok_and(|state| state.consumer_count() == 1 && state.message_count() == 0)
    };
    wait_until("both saves are delivered again", is_queue_drained);
    broker::publish_message(&queue, "not a save");
    save_pins(&member, &[&create_room(&member)], &[&new]).assert_status(202);
    wait_until("a later save is processed", || app.count_rows("processed_save_ids") == 3);

    let notifications = member.get_data("/api/v1/notifications");
    assert_eq!(
        (pluck_field(&notifications, "/type"), pluck_field(&notifications, "/payload/placeId")),
        (vec![json!("PIN_DUPLICATED")], vec![json!(known)])
    );
    assert_eq!(app.count_rows("pins"), 5);
}

#[test]
fn repeatedly_failing_save_is_dead_lettered_and_replayable() {
    let app = create_app().with_env_var("PLACE_GUIDE__SAVE_RETRY_MILLIS", 1);
    let server = app.start_server();
    let (member, [place]) =
        (server.sign_up("member"), server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]));
    let room = create_room(&member);
    app.run_sql("ALTER TABLE pins ADD CONSTRAINT broken CHECK (false)");
    save_pins(&member, &[&room], &[&place]).assert_status(202);
    wait_until("the save is dead-lettered", || {
        server.get_data("/api/v1/admin/saves/dead")["saves"][0]["placeIds"] == json!([place])
    });
    wait_until("place_saves_dead is 1", || {
        server.send_request("GET /actuator/prometheus").text.contains("place_saves_dead 1")
    });

    app.run_sql("ALTER TABLE pins DROP CONSTRAINT broken");
    wait_until("the save is replayed", || {
        server.send_request("POST /api/v1/admin/saves/dead/replay").json["data"]["replayed"] == 1
    });
    wait_until("the pin appears", || app.count_rows("pins") == 1);

    let mut brokerless_client = member.clone();
    let without_broker = app.start_server_with_env(&[("AMQP_URL", "")]);
    brokerless_client.base_url.clone_from(&without_broker.base_url);
    save_pins(&brokerless_client, &[&room], &[&place]).assert_error(502, "ENQUEUE_FAILED");
}

#[test]
fn queued_save_resumes_after_database_outage_longer_than_all_retries() {
    let app = create_app().with_env_var("PLACE_GUIDE__SAVE_RETRY_MILLIS", 1);
    let database_proxy = TcpProxy::start_proxy(&app.get_database_url());
    let server = app.start_server_with_env(&[("DATABASE_URL", &database_proxy.url)]);
    let (member, [place]) =
        (server.sign_up("member"), server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]));
    let (room, queue) = (create_room(&member), format!("{}.saves", app.name));
    let message = json!({
        "saveId": uuid::Uuid::from_u128(1).to_string(), "roomIds": [room], "placeIds": [place],
        "createdBy": app.run_sql("SELECT id FROM members")[0], "enqueuedAt": "2027-01-01T00:00:00Z",
    });
    wait_until("the queue is declared", || broker::count_ready_messages(&queue).is_some());

    database_proxy.set_down(true);
    broker::publish_message(&queue, &message.to_string());
    // Both the attempt limit and the queue's delivery limit are 10.
    wait_until("the save is postponed 25 times", || {
        server.process.read_log().matches("a save is postponed").count() >= 25
    });
    wait_until("place_saves_dead is 0", || {
        server.send_request("GET /actuator/prometheus").text.contains("place_saves_dead 0")
    });

    database_proxy.set_down(false);
    wait_until("the pin appears", || app.count_rows("pins") == 1);
}

#[test]
fn pins_follow_merge_and_undo() {
    let app = create_app();
    let server = app.start_server();
    let [older_id, newer_id] =
        server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0), build_bulk_item("PET_TOUR", "2", "달빛", 9)]);
    let member = server.sign_up("member");
    let room = create_room(&member);
    save_pins(&member, &[&room], &[&older_id, &newer_id]).assert_status(202);
    wait_until("the pins appear", || app.count_rows("pins") == 2);
    let list_pinned_place_ids = || pluck_field(&list_pins(&member, &room), "/place/placeId");

    let decision = server.merge_places(&older_id, &newer_id);
    assert_eq!(
        (list_pinned_place_ids(), member.get_data(&format!("/api/v1/rooms/{room}"))["pinCount"].clone()),
        (vec![json!(older_id)], json!(1))
    );
    server.undo_decision(&decision);
    assert_eq!(list_pinned_place_ids(), [newer_id.as_str(), &older_id]);
    let page = member.send_request(&format!("GET /api/v1/pins?roomId={room}&pageSize=1")).json;
    assert_eq!(page["pagination"], json!({ "page": 0, "pageSize": 1, "hasNext": true }));

    server.merge_places(&older_id, &newer_id);
    member
        .send_request(&format!("DELETE /api/v1/pins/{}", expect_string(&list_pins(&member, &room)[0]["id"])))
        .assert_status(200);
    assert!(list_pinned_place_ids().is_empty());
}
