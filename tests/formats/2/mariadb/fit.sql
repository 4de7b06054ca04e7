-- Makes the two loaded dumps look as if they had been made on this server. Prints, for each database and registered
-- table, the parts of its shape that hold the server's numbers and times, as format 1 defines them.

-- The upper bits of a change's number are the time at which its server started, and new ones must be higher.
UPDATE origin.IBMSNAP_CD_item SET IBMSNAP_INTENTSEQ = IBMSNAP_INTENTSEQ & 0xFFFFFF;
UPDATE origin.IBMSNAP_CD_reading SET IBMSNAP_INTENTSEQ = IBMSNAP_INTENTSEQ & 0xFFFFFF;
UPDATE origin.IBMSNAP_CD_stock SET IBMSNAP_INTENTSEQ = IBMSNAP_INTENTSEQ & 0xFFFFFF;
UPDATE mirror.IBMSNAP_CD_stock SET IBMSNAP_INTENTSEQ = IBMSNAP_INTENTSEQ & 0xFFFFFF;
UPDATE origin.IBMSNAP_UOW
SET IBMSNAP_FIRST_INTENTSEQ = IBMSNAP_FIRST_INTENTSEQ & 0xFFFFFF, IBMSNAP_LAST_INTENTSEQ = IBMSNAP_LAST_INTENTSEQ & 0xFFFFFF;
UPDATE mirror.IBMSNAP_UOW
SET IBMSNAP_FIRST_INTENTSEQ = IBMSNAP_FIRST_INTENTSEQ & 0xFFFFFF, IBMSNAP_LAST_INTENTSEQ = IBMSNAP_LAST_INTENTSEQ & 0xFFFFFF;

SET time_zone = '+00:00';
WITH registered AS (
  SELECT EVENT_OBJECT_SCHEMA AS db, EVENT_OBJECT_TABLE AS name,
    group_concat(concat_ws(' ', TRIGGER_NAME, CREATED, crc32(ACTION_STATEMENT)), ';' ORDER BY BINARY TRIGGER_NAME SEPARATOR '')
      AS triggers
  FROM information_schema.TRIGGERS GROUP BY 1, 2)
SELECT db, r.name, 1, concat_ws(';', concat(triggers, TABLE_ID),
  (SELECT TABLE_ID FROM information_schema.INNODB_SYS_TABLES WHERE NAME = concat(db, '/IBMSNAP_SEQUENCE')))
FROM registered AS r JOIN information_schema.INNODB_SYS_TABLES AS t ON t.NAME = concat(db, '/IBMSNAP_CD_', r.name)
UNION ALL
SELECT db, r.name, part, TABLE_ID
FROM registered AS r JOIN information_schema.INNODB_SYS_TABLES AS t ON t.NAME = concat(db, '/', r.name)
  JOIN (SELECT 3 AS part UNION SELECT 4) AS parts
UNION ALL
SELECT db, name, 8, CAST(CREATE_TIME AS char)
FROM registered JOIN information_schema.TABLES ON TABLE_SCHEMA = db AND TABLE_NAME = name;
