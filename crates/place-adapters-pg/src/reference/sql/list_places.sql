SELECT id, name, address_road, address_jibun, sido_code, lat::float8, lon::float8, coord_source, lcls1, lcls2, lcls3,
    place_type, tel, tel_source, homepage, reservation_url, image_url, cpyrht_div_cd AS image_licence, overview,
    business_hours, closed_days, status, supply_point, admin_locked, data_base_date, updated_at, updated_by
FROM place ORDER BY id
