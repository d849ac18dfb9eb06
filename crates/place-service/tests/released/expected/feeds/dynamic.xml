<?xml version="1.0" encoding="UTF-8"?>
<feed><data>
<entry sid="44" op="delete" doc_id="01a2ee53-5e14-7161-83f9-6ba1fca5c581" successor="01a2ee53-5e14-7161-83f9-6ba1fca5c580"></entry>
<entry sid="45" op="upsert" doc_id="01a2ee53-5e14-7161-83f9-6ba1fca5c580"><place_id>01a2ee53-5e14-7161-83f9-6ba1fca5c580</place_id><name>솔바람 쉼터</name><place_type>ETC</place_type><address>울산광역시 울주군 청량읍 억새1길 4</address><lat>35.4013000</lat><lon>129.1817000</lon><facilities></facilities><supply_point>false</supply_point><status>ACTIVE</status><sources>TOUR_API</sources><status_reason>listed by TOUR_API</status_reason><name_alias>해오름마당</name_alias><address_road>울산광역시 울주군 청량읍 억새1길 4</address_road><sido_code>31</sido_code><sigungu_name>울주군</sigungu_name><sigungu_code>31710</sigungu_code><coord_source>ORIGINAL</coord_source></entry>
</data><caught_up>false</caught_up><next_urls><url>http://feed.example/v1/places/r1/dynamic/list.xml?from=46&amp;count=2</url></next_urls></feed>
