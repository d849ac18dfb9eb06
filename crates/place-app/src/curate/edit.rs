//! Locks and unlocks a place's fields.

use place_domain::curation::{DecisionKind, FieldOverride};
use place_domain::place_merger::{self, Provenance, merge_sources};
use place_domain::{Address, FieldValue, PlaceField, PlaceId};
use place_ports::DerivedState;

use super::{CurationError, CurationResult, CurationService, find_group, find_live_place};
use crate::unit_of_work::UnitOfWork;

impl CurationService<'_> {
    /// Sets and locks the fields in `values`.
    pub async fn edit_place(&self, id: PlaceId, values: Vec<(PlaceField, FieldValue)>) -> CurationResult {
        let (mut unit_of_work, derived_state) = self.begin_for_places(&[id]).await?;
        let decision = self.add_override_decision(&mut unit_of_work, &derived_state, id, values)?;
        unit_of_work.commit_changes().await?;
        Ok(decision)
    }

    pub async fn unlock_field(&self, id: PlaceId, field: PlaceField) -> CurationResult {
        let (mut unit_of_work, derived_state) = self.begin_for_places(&[id]).await?;
        let stored = find_live_place(&derived_state, id)?;
        let (place, is_locked) = {
            let groups = unit_of_work.restore_groups();
            let (place, group) = find_group(&groups, id)?;
            let origin =
                place_merger::merge(group, Some(stored.place.position)).and_then(|merged| merged.get_provenance(field));
            (place, matches!(origin, Some(Provenance::Decision(_))))
        };
        if !is_locked {
            return Err(CurationError::NotLocked);
        }
        let decision = unit_of_work.create_decision(self.author, DecisionKind::Unlock { place, field }, vec![place]);
        unit_of_work.commit_changes().await?;
        Ok(decision)
    }

    pub(super) fn add_override_decision(
        &self,
        unit_of_work: &mut UnitOfWork,
        derived_state: &DerivedState,
        id: PlaceId,
        values: Vec<(PlaceField, FieldValue)>,
    ) -> CurationResult {
        let (place, field_overrides, records) = {
            let groups = unit_of_work.restore_groups();
            let (place, group) = find_group(&groups, id)?;
            let current_place = &find_live_place(derived_state, place)?.place;
            check_address(current_place, &values)?;
            let source_values =
                merge_sources(group, Some(current_place.position)).ok_or(CurationError::PlaceNotFound)?.place;
            let build_override = |(field, value)| FieldOverride {
                field,
                value,
                source_value: source_values.get_field(field),
                attributed_source: None,
            };
            (place, values.into_iter().map(build_override).collect(), group.iter_keys().cloned().collect())
        };
        Ok(unit_of_work.create_decision(
            self.author,
            DecisionKind::OverrideFields { place, overrides: field_overrides, is_legacy: false, records },
            vec![place],
        ))
    }
}

fn check_address(current_place: &place_domain::Place, values: &[(PlaceField, FieldValue)]) -> CurationResult<()> {
    let requested = |field| values.iter().find(|(named, _)| *named == field).map(|(_, value)| value.to_text());
    let (road, lot) = (requested(PlaceField::AddressRoad), requested(PlaceField::AddressJibun));
    if road.is_none() && lot.is_none() {
        return Ok(());
    }
    let address = road
        .unwrap_or_else(|| current_place.address_road.clone())
        .or(lot.unwrap_or_else(|| current_place.address_jibun.clone()));
    address.as_deref().and_then(|address| Address::parse(address, None)).map(drop).ok_or(CurationError::AddressInvalid)
}
