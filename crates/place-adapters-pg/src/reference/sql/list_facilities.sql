SELECT place_id, facility_code::text FROM place_facility
