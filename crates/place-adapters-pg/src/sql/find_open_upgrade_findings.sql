-- A finding is open until a curator makes a decision on one of its places.
SELECT description
FROM upgrade_findings, rules_version
WHERE NOT EXISTS (
    SELECT FROM decisions
    WHERE decisions.place_ids && upgrade_findings.place_ids AND created_at >= version_1_ended_at AND author <> 'SYSTEM'
)
ORDER BY description
