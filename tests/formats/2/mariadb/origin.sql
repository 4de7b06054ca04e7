/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
DELIMITER ;;
CREATE DEFINER="app"@"%" FUNCTION "IBMSNAP_NEXT"() RETURNS bigint(20)
    READS SQL DATA
    SQL SECURITY INVOKER
RETURN nextval("IBMSNAP_SEQUENCE")
;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
DELIMITER ;;
CREATE DEFINER="app"@"%" PROCEDURE "IBMSNAP_45bc0544c2b4637e_open_f03f9e41"()
    MODIFIES SQL DATA
    SQL SECURITY INVOKER
    COMMENT 'opens the tables that the triggers of dpr use'
DELETE FROM "IBMSNAP_CD_item" WHERE FALSE AND "IBMSNAP_NEXT"() AND EXISTS (SELECT 1 FROM "item" AS c LOCK IN SHARE MODE)
;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
DELIMITER ;;
CREATE DEFINER="app"@"%" PROCEDURE "IBMSNAP_673b9a6b7015c067_open_4f80605d"()
    MODIFIES SQL DATA
    SQL SECURITY INVOKER
    COMMENT 'opens the tables that the triggers of dpr use'
DELETE FROM "IBMSNAP_CD_stock" WHERE FALSE AND "IBMSNAP_NEXT"() AND EXISTS (SELECT 1 FROM "stock" AS c LOCK IN SHARE MODE)
;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
DELIMITER ;;
CREATE DEFINER="app"@"%" PROCEDURE "IBMSNAP_bea20be196341eae_open_44a1b9e3"()
    MODIFIES SQL DATA
    SQL SECURITY INVOKER
    COMMENT 'opens the tables that the triggers of dpr use'
DELETE FROM "IBMSNAP_CD_reading" WHERE FALSE AND "IBMSNAP_NEXT"() AND EXISTS (SELECT 1 FROM "reading" AS c LOCK IN SHARE MODE)
;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
CREATE SEQUENCE `IBMSNAP_SEQUENCE` start with 144115188075855872 minvalue 1 maxvalue 9223372036854775806 increment by 1 cache 100000 nocycle ENGINE=InnoDB;
DO SETVAL(`IBMSNAP_SEQUENCE`, 144115188075955872, 0);
CREATE TABLE `IBMSNAP_APPENQ` ( `APPLY_QUAL` varchar(768) NOT NULL, `HOLDER` longtext DEFAULT NULL, `HOST_NAME` longtext DEFAULT NULL, `PROCESS_ID` bigint(20) DEFAULT NULL, `HEARTBEAT` varchar(40) DEFAULT NULL, `CHALLENGE` longtext DEFAULT NULL, `STOP_COUNT` bigint(20) NOT NULL, PRIMARY KEY (`APPLY_QUAL`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_APPLYTRAIL` ( `APPLY_QUAL` longtext NOT NULL, `SET_NAME` longtext NOT NULL, `WHOS_ON_FIRST` longtext NOT NULL, `FULL_REFRESH` longtext DEFAULT NULL, `EFFECTIVE_MEMBERS` bigint(20) DEFAULT NULL, `SET_INSERTED` bigint(20) NOT NULL, `SET_DELETED` bigint(20) NOT NULL, `SET_UPDATED` bigint(20) NOT NULL, `SET_REWORKED` bigint(20) NOT NULL, `SET_REJECTED_TRXS` bigint(20) NOT NULL, `STATUS` bigint(20) NOT NULL, `LASTRUN` varchar(40) NOT NULL, `LASTSUCCESS` varchar(40) DEFAULT NULL, `SYNCHPOINT` bigint(20) DEFAULT NULL, `SYNCHTIME` varchar(40) DEFAULT NULL, `SOURCE_SERVER` longtext NOT NULL, `SOURCE_OWNER` longtext DEFAULT NULL, `SOURCE_TABLE` longtext DEFAULT NULL, `TARGET_SERVER` longtext NOT NULL, `TARGET_OWNER` longtext DEFAULT NULL, `TARGET_TABLE` longtext DEFAULT NULL, `ENDTIME` varchar(40) NOT NULL, `SQLSTATE` longtext DEFAULT NULL, `APPERRM` longtext DEFAULT NULL, `WRITE_METHOD` longtext DEFAULT NULL, `REFRESH_REASON` longtext DEFAULT NULL, `ASNLOAD` longtext DEFAULT NULL, `EVENT_NAME` longtext DEFAULT NULL ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_CAPENQ` ( `LOCK_NAME` longtext DEFAULT NULL ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_CAPPARMS` ( `RETENTION_LIMIT` bigint(20) DEFAULT NULL ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `IBMSNAP_CAPPARMS` VALUES
(52560000);
CREATE TABLE `IBMSNAP_CD_item` ( `IBMSNAP_INTENTSEQ` bigint(20) NOT NULL, `IBMSNAP_UOWID` bigint(20) DEFAULT NULL, `IBMSNAP_LOGMARKER` datetime(6) DEFAULT NULL, `IBMSNAP_OPERATION` varchar(1) DEFAULT NULL, `IBMSNAP_ORIGIN` text DEFAULT NULL, `id` bigint(20) DEFAULT NULL, `label` longtext DEFAULT NULL, `qty` bigint(20) DEFAULT NULL, `xid` bigint(20) DEFAULT NULL, `xlabel` longtext DEFAULT NULL, `xqty` bigint(20) DEFAULT NULL, PRIMARY KEY (`IBMSNAP_INTENTSEQ`), KEY `units` (`IBMSNAP_UOWID`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC COMMENT='changes that dpr has captured';
INSERT INTO `IBMSNAP_CD_item` VALUES
(0,0,NULL,NULL,'\'1798716252 0 3323553363\' \'id\' \'id\' \'305137200\' \'0\' \'2\' \'1\' \'-2\' \'label\' \'label\' \'1919604535\' \'0\' \'5\' \'1\' \'-2\' \'qty\' \'qty\' \'305137200\' \'0\' \'2\' \'0\' \'-2\'',NULL,NULL,NULL,NULL,NULL,NULL),
(144115188075855873,8,'2026-12-31 11:24:14.645418','I',NULL,4,'nib',40,NULL,NULL,NULL),
(144115188075855875,NULL,'2026-12-31 11:24:14.763960','D',NULL,2,'pen',20,NULL,NULL,NULL);
CREATE TABLE `IBMSNAP_CD_reading` ( `IBMSNAP_INTENTSEQ` bigint(20) NOT NULL, `IBMSNAP_UOWID` bigint(20) DEFAULT NULL, `IBMSNAP_LOGMARKER` datetime(6) DEFAULT NULL, `IBMSNAP_OPERATION` varchar(1) DEFAULT NULL, `IBMSNAP_ORIGIN` text DEFAULT NULL, `sensor` longtext DEFAULT NULL, `degrees` bigint(20) DEFAULT NULL, `xsensor` longtext DEFAULT NULL, `xdegrees` bigint(20) DEFAULT NULL, PRIMARY KEY (`IBMSNAP_INTENTSEQ`), KEY `units` (`IBMSNAP_UOWID`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC COMMENT='changes that dpr has captured';
INSERT INTO `IBMSNAP_CD_reading` VALUES
(0,0,NULL,NULL,'\'1798716252 0 978040432\' \'sensor\' \'sensor\' \'1919604535\' \'0\' \'5\' \'0\' \'-2\' \'degrees\' \'degrees\' \'305137200\' \'0\' \'2\' \'0\' \'-2\'',NULL,NULL,NULL,NULL),
(144115188075855874,8,'2026-12-31 11:24:14.645857','D',NULL,'yard',7,NULL,NULL),
(144115188075855876,NULL,'2026-12-31 11:24:14.765575','I',NULL,'roof',5,NULL,NULL);
CREATE TABLE `IBMSNAP_CD_stock` ( `IBMSNAP_INTENTSEQ` bigint(20) NOT NULL, `IBMSNAP_UOWID` bigint(20) DEFAULT NULL, `IBMSNAP_LOGMARKER` datetime(6) DEFAULT NULL, `IBMSNAP_OPERATION` varchar(1) DEFAULT NULL, `IBMSNAP_ORIGIN` text DEFAULT NULL, `id` bigint(20) DEFAULT NULL, `qty` bigint(20) DEFAULT NULL, `xid` bigint(20) DEFAULT NULL, `xqty` bigint(20) DEFAULT NULL, PRIMARY KEY (`IBMSNAP_INTENTSEQ`), KEY `units` (`IBMSNAP_UOWID`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC COMMENT='changes that dpr has captured';
INSERT INTO `IBMSNAP_CD_stock` VALUES
(0,0,NULL,NULL,'\'1798716252 0 252308733\' \'id\' \'id\' \'305137200\' \'0\' \'2\' \'1\' \'-2\' \'qty\' \'qty\' \'305137200\' \'0\' \'2\' \'1\' \'595022058\'',NULL,NULL,NULL,NULL),
(144115188075855877,NULL,'2026-12-31 11:24:14.765926','U',NULL,2,80,2,100);
CREATE TABLE `IBMSNAP_CHECKSUM` ( `CD_TABLE` varchar(768) NOT NULL, `SCHEMA_VERSION` bigint(20) NOT NULL, `SCHEMA_OBJECTS` bigint(20) DEFAULT NULL, `TABLE_OBJECTS` bigint(20) DEFAULT NULL, `ROOT_PAGE` bigint(20) DEFAULT NULL, `GENERATION` bigint(20) DEFAULT NULL, `SUMS` longtext DEFAULT NULL, `NEXT_CHECK` bigint(20) DEFAULT NULL, `REWRITES` bigint(20) DEFAULT NULL, `REPLACES` bigint(20) DEFAULT NULL, PRIMARY KEY (`CD_TABLE`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_CONFLICTS` ( `CNTL_ID` varchar(191) NOT NULL, `APPLY_QUAL` varchar(191) NOT NULL, `SET_NAME` varchar(191) NOT NULL, `CONFLICT_NUMBER` bigint(20) NOT NULL, `CONFLICT_ID` varchar(191) NOT NULL, `SYNCHPOINT` bigint(20) DEFAULT NULL, `REJ_CODE` bigint(20) NOT NULL, `LOGMARKER` varchar(40) DEFAULT NULL, `FOUND_TIME` varchar(40) NOT NULL, `APPERRM` longtext NOT NULL, PRIMARY KEY (`CNTL_ID`,`APPLY_QUAL`,`SET_NAME`,`CONFLICT_NUMBER`,`CONFLICT_ID`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_CONFLICT_ROWS` ( `CONFLICT_ID` varchar(766) NOT NULL, `ROW_NO` bigint(20) NOT NULL, `SOURCE_OWNER` longtext NOT NULL, `SOURCE_TABLE` longtext NOT NULL, `ROW_HASH` longtext NOT NULL, `ROW_KEY` longtext NOT NULL, `CLASHES` longtext NOT NULL, `BEFORE_IMAGE` longtext DEFAULT NULL, `REPLICA_IMAGE` longtext DEFAULT NULL, `MASTER_IMAGE` longtext DEFAULT NULL, PRIMARY KEY (`CONFLICT_ID`,`ROW_NO`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_COUNTER` ( `INTENTSEQ` bigint(20) NOT NULL, `UOWID` bigint(20) NOT NULL, `ORIGIN` longtext DEFAULT NULL, `ROW_UNITS` longtext DEFAULT NULL ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `IBMSNAP_COUNTER` VALUES
(0,1,NULL,NULL);
CREATE TABLE `IBMSNAP_PASS` ( `SYNCHPOINT` bigint(20) NOT NULL, `SYNCHTIME` varchar(40) NOT NULL, `TOKEN` longtext NOT NULL, `HORIZON` longtext NOT NULL, `INCARNATION` longtext NOT NULL, PRIMARY KEY (`SYNCHPOINT`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `IBMSNAP_PASS` VALUES
(5,'2026-12-31 11:24:13.721183+00:00','8e6f7c0448c1a6bb','1 b4a79905-050c-11f2-af75-02fc00000001','database'),
(6,'2026-12-31 11:24:14.269652+00:00','0c344a189d53b98d','1 b4a79905-050c-11f2-af75-02fc00000001','database'),
(7,'2026-12-31 11:24:14.502878+00:00','79fb40a380e05774','1 b5841bfc-050c-11f2-af75-02fc00000001','database'),
(8,'2026-12-31 11:24:14.703097+00:00','99b4c7f7e5bc2aa4','1 b5a3193c-050c-11f2-af75-02fc00000001','database');
CREATE TABLE `IBMSNAP_PROGRESS` ( `CNTL_ID` varchar(256) NOT NULL, `APPLY_QUAL` varchar(256) NOT NULL, `SET_NAME` varchar(256) NOT NULL, `VERSION` bigint(20) NOT NULL, `SYNCHPOINT` bigint(20) DEFAULT NULL, `SYNCHTIME` varchar(40) DEFAULT NULL, `SOURCE_ID` longtext DEFAULT NULL, `INCARNATION` longtext DEFAULT NULL, `PASS_SYNCHPOINT` bigint(20) DEFAULT NULL, `PASS_TOKEN` longtext DEFAULT NULL, `ORDER_NUMBER` bigint(20) NOT NULL, `TICKETS` longtext DEFAULT NULL, `LAST_EVENT_TIME` varchar(40) DEFAULT NULL, `SETTLED_SYNCHPOINT` bigint(20) DEFAULT NULL, PRIMARY KEY (`CNTL_ID`,`APPLY_QUAL`,`SET_NAME`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_PRUNCNTL` ( `CNTL_ID` varchar(153) NOT NULL, `APPLY_QUAL` varchar(153) NOT NULL, `SET_NAME` varchar(153) NOT NULL, `TARGET_OWNER` varchar(153) NOT NULL, `TARGET_TABLE` varchar(153) NOT NULL, `SOURCE_OWNER` longtext NOT NULL, `SOURCE_TABLE` longtext NOT NULL, `CNTL_SERVER` longtext NOT NULL, `TARGET_SERVER` longtext NOT NULL, `TARGET_STRUCTURE` bigint(20) NOT NULL, `SYNCHPOINT` bigint(20) DEFAULT NULL, `SYNCHTIME` varchar(40) DEFAULT NULL, `JOINED` longtext NOT NULL, `READS_CCD` longtext NOT NULL, `PLAIN_COPY` longtext DEFAULT NULL, PRIMARY KEY (`CNTL_ID`,`APPLY_QUAL`,`SET_NAME`,`TARGET_OWNER`,`TARGET_TABLE`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `IBMSNAP_PRUNCNTL` VALUES
('856d1e544d244eb5e5e9bfa81879b950','Q','MAIN','mirror','item','origin','item','branch','branch',8,3,'2026-12-31 11:24:13.26297+00:00','Y','N','Y'),
('856d1e544d244eb5e5e9bfa81879b950','Q','MAIN','mirror','item_history','origin','item','branch','branch',3,6,'2026-12-31 11:24:14.299036+00:00','Y','N','N'),
('856d1e544d244eb5e5e9bfa81879b950','Q','MAIN','mirror','item_sums','origin','item','branch','branch',6,3,NULL,'Y','N','N'),
('856d1e544d244eb5e5e9bfa81879b950','Q','MAIN','mirror','reading','origin','reading','branch','branch',8,3,'2026-12-31 11:24:13.263224+00:00','Y','N','Y'),
('856d1e544d244eb5e5e9bfa81879b950','R','MAIN','mirror','stock','origin','stock','branch','branch',7,5,'2026-12-31 11:24:13.742661+00:00','Y','N','N');
CREATE TABLE `IBMSNAP_PRUNE_SET` ( `CNTL_ID` varchar(256) NOT NULL, `APPLY_QUAL` varchar(256) NOT NULL, `SET_NAME` varchar(256) NOT NULL, `CNTL_SERVER` longtext NOT NULL, `TARGET_SERVER` longtext NOT NULL, `SYNCHPOINT` bigint(20) NOT NULL, `SYNCHTIME` varchar(40) DEFAULT NULL, PRIMARY KEY (`CNTL_ID`,`APPLY_QUAL`,`SET_NAME`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `IBMSNAP_PRUNE_SET` VALUES
('856d1e544d244eb5e5e9bfa81879b950','Q','MAIN','branch','branch',7,'2026-12-31 11:24:14.502878+00:00'),
('856d1e544d244eb5e5e9bfa81879b950','R','MAIN','branch','branch',5,'2026-12-31 11:24:13.721183+00:00');
CREATE TABLE `IBMSNAP_REGISTER` ( `SOURCE_OWNER` varchar(383) NOT NULL, `SOURCE_TABLE` varchar(383) NOT NULL, `SOURCE_VIEW_QUAL` bigint(20) NOT NULL, `GLOBAL_RECORD` longtext NOT NULL, `SOURCE_STRUCTURE` bigint(20) NOT NULL, `SOURCE_CONDENSED` longtext NOT NULL, `SOURCE_COMPLETE` longtext NOT NULL, `CD_OWNER` longtext DEFAULT NULL, `CD_TABLE` longtext DEFAULT NULL, `CD_OLD_SYNCHPOINT` bigint(20) DEFAULT NULL, `CD_NEW_SYNCHPOINT` bigint(20) DEFAULT NULL, `DISABLE_REFRESH` bigint(20) NOT NULL, `CCD_OWNER` longtext DEFAULT NULL, `CCD_TABLE` longtext DEFAULT NULL, `CCD_OLD_SYNCHPOINT` bigint(20) DEFAULT NULL, `SYNCHPOINT` bigint(20) DEFAULT NULL, `SYNCHTIME` varchar(40) DEFAULT NULL, `CCD_CONDENSED` longtext DEFAULT NULL, `CCD_COMPLETE` longtext DEFAULT NULL, `DESCRIPTION` longtext DEFAULT NULL, `BEFORE_IMG_PREFIX` longtext DEFAULT NULL, `CHG_UPD_TO_DEL_INS` longtext DEFAULT NULL, `CHGONLY` longtext DEFAULT NULL, `CONFLICT_LEVEL` longtext DEFAULT NULL, `STATE` longtext NOT NULL, PRIMARY KEY (`SOURCE_OWNER`,`SOURCE_TABLE`,`SOURCE_VIEW_QUAL`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `IBMSNAP_REGISTER` VALUES
('','',0,'Y',0,'','',NULL,NULL,7,8,0,NULL,NULL,NULL,8,'2026-12-31 11:24:14.703097+00:00',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'A'),
('origin','item',0,'N',1,'Y','Y','origin','IBMSNAP_CD_item',7,8,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'N','N','0','A'),
('origin','reading',0,'N',1,'Y','Y','origin','IBMSNAP_CD_reading',7,8,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'N','N','0','A'),
('origin','stock',0,'N',1,'Y','Y','origin','IBMSNAP_CD_stock',4,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'N','N','1','A');
CREATE TABLE `IBMSNAP_REG_EXT` ( `SOURCE_OWNER` varchar(384) NOT NULL, `SOURCE_TABLE` varchar(384) NOT NULL, `SHAPE` longtext NOT NULL, `LINEAGE` longtext DEFAULT NULL, `ADDED_BY` longtext NOT NULL, `CAPTURE` longtext NOT NULL, `CAPTURED_COLUMNS` longtext DEFAULT NULL, `BASE_TABLES` longtext DEFAULT NULL, `KEY_COLUMNS` longtext DEFAULT NULL, `WITHDRAWN_COLUMNS` longtext DEFAULT NULL, `CAPTURE_RRN` longtext DEFAULT NULL, `FED_BY` longtext DEFAULT NULL, `REWRITE_SYNCHPOINT` bigint(20) DEFAULT NULL, `UNSETTLED` bigint(20) DEFAULT NULL, `PLAIN_THROUGH` bigint(20) DEFAULT NULL, PRIMARY KEY (`SOURCE_OWNER`,`SOURCE_TABLE`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `IBMSNAP_REG_EXT` VALUES
('origin','item','a317fad0a1efa8bd 0036101e77d4a725 0000000000000000 7b7265f3c6196653 7b7265f3c6196653 70b57ea901df8f52 0000000000000000 0000000000000000 f6a8a273fc7ac106 0000000000000000 + 0 0 0 0 cde2a348d4170e93 0 0 0 # 1798716252 0 0 0 0 2382263023 953390274 3286766443;18;;','7b0f6794 \'id\' \'int(11)\' \'id\'?, 029de2d1 \'label\' \'varchar(20)\' \'label\'? * \'utf8mb4_nopad_bin\', 1226cc2b \'qty\' \'int(11)\' \'qty\'?, ; N8653ba83 Nb8df6a6e U8653ba83','REPLICATE','T',NULL,NULL,NULL,NULL,'N',NULL,NULL,NULL,NULL),
('origin','reading','b954819c527b767b 8b2b56c0c8d71cfd 0000000000000000 8f2c84c43a4bb670 8f2c84c43a4bb670 22f1e575580bc9b5 0000000000000000 0000000000000000 f6a8a273fc7ac106 0000000000000000 + 0 0 0 0 cde2a348d4170e93 0 0 0 # 1798716252 0 0 0 0 0 953390274 3399200391;19;;','91a8f037 \'sensor\' \'varchar(20)\' \'sensor\'? * \'utf8mb4_nopad_bin\', bd5d38ba \'degrees\' \'int(11)\' \'degrees\'?, ; ','REPLICATE','T',NULL,NULL,NULL,NULL,'N',NULL,NULL,NULL,NULL),
('origin','stock','ba01cf7ca3c987b0 f44b46f6903f1b7e 0000000000000000 e4f7ce4c0f09ecfd e4f7ce4c0f09ecfd 3cebcff2b576884b 0000000000000000 0000000000000000 f6a8a273fc7ac106 0000000000000000 + 0 0 0 0 cde2a348d4170e93 0 0 0 # 1798716252 0 0 0 0 2382263023 953390274 3832325800;20;;','7a8d50ad \'id\' \'int(11)\' \'id\'?, 186272af \'qty\' \'int(11)\' \'qty\'?, ; N8653ba83 N9dc73231 U8653ba83','REPLICATE','T',NULL,NULL,NULL,NULL,'N',NULL,NULL,NULL,NULL);
CREATE TABLE `IBMSNAP_SERVER` ( `FORMAT_VERSION` bigint(20) NOT NULL, `SERVER_ID` varchar(768) NOT NULL, `ADDED_BY` longtext NOT NULL, PRIMARY KEY (`SERVER_ID`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `IBMSNAP_SERVER` VALUES
(2,'25156fa05beab0a3177a9f0e15484974','REPLICATE');
CREATE TABLE `IBMSNAP_SKIPPED` ( `CNTL_ID` varchar(128) NOT NULL, `APPLY_QUAL` varchar(128) NOT NULL, `SET_NAME` varchar(128) NOT NULL, `TARGET_OWNER` varchar(128) NOT NULL, `TARGET_TABLE` varchar(128) NOT NULL, `ROW_HASH` varchar(128) NOT NULL, `SKIP_ID` longtext NOT NULL, `SKIP_TIME` varchar(40) NOT NULL, `APPERRM` longtext DEFAULT NULL, `SYNCHPOINT` bigint(20) DEFAULT NULL, `COPIES` bigint(20) DEFAULT NULL, `ROW_KEY` longtext DEFAULT NULL, `ROW_IMAGE` longtext DEFAULT NULL, PRIMARY KEY (`CNTL_ID`,`APPLY_QUAL`,`SET_NAME`,`TARGET_OWNER`,`TARGET_TABLE`,`ROW_HASH`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_SUBS_CHOICE` ( `APPLY_QUAL` varchar(255) NOT NULL, `SET_NAME` varchar(255) NOT NULL, `WHOS_ON_FIRST` varchar(255) NOT NULL, `ITEM_NO` bigint(20) NOT NULL, `ITEM_KIND` longtext NOT NULL, `ITEM_OWNER` longtext DEFAULT NULL, `ITEM_VALUE` longtext DEFAULT NULL, PRIMARY KEY (`APPLY_QUAL`,`SET_NAME`,`WHOS_ON_FIRST`,`ITEM_NO`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_SUBS_COLS` ( `APPLY_QUAL` varchar(128) NOT NULL, `SET_NAME` varchar(128) NOT NULL, `WHOS_ON_FIRST` varchar(128) NOT NULL, `TARGET_OWNER` varchar(128) NOT NULL, `TARGET_TABLE` varchar(128) NOT NULL, `TARGET_NAME` varchar(128) NOT NULL, `COL_TYPE` longtext NOT NULL, `IS_KEY` longtext NOT NULL, `COLNO` bigint(20) NOT NULL, `EXPRESSION` longtext NOT NULL, `CAST_TYPE` longtext DEFAULT NULL, PRIMARY KEY (`APPLY_QUAL`,`SET_NAME`,`WHOS_ON_FIRST`,`TARGET_OWNER`,`TARGET_TABLE`,`TARGET_NAME`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_SUBS_EVENT` ( `EVENT_NAME` varchar(728) NOT NULL, `EVENT_TIME` varchar(40) NOT NULL, `END_SYNCHPOINT` bigint(20) DEFAULT NULL, `END_OF_PERIOD` varchar(40) DEFAULT NULL, PRIMARY KEY (`EVENT_NAME`,`EVENT_TIME`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_SUBS_MEMBR` ( `APPLY_QUAL` varchar(153) NOT NULL, `SET_NAME` varchar(153) NOT NULL, `WHOS_ON_FIRST` varchar(153) NOT NULL, `TARGET_OWNER` varchar(153) NOT NULL, `TARGET_TABLE` varchar(153) NOT NULL, `SOURCE_OWNER` longtext NOT NULL, `SOURCE_TABLE` longtext NOT NULL, `SOURCE_VIEW_QUAL` bigint(20) NOT NULL, `TARGET_CONDENSED` longtext NOT NULL, `TARGET_COMPLETE` longtext NOT NULL, `TARGET_STRUCTURE` bigint(20) NOT NULL, `PREDICATES` longtext DEFAULT NULL, `MEMBER_STATE` longtext NOT NULL, `TARGET_KEY_CHG` longtext NOT NULL, `READS_CCD` longtext NOT NULL, `ALL_COLUMNS` longtext NOT NULL, `CREATE_TARGET` longtext NOT NULL, `LOWER_NAMES` longtext NOT NULL, `ZERO_DATES` longtext DEFAULT NULL, `SKIP_BAD_ROWS` longtext DEFAULT NULL, `TICKET` longtext DEFAULT NULL, `LINEAGE` longtext DEFAULT NULL, `FOLLOWED` longtext DEFAULT NULL, `COLUMN_CHOICE` longtext DEFAULT NULL, PRIMARY KEY (`APPLY_QUAL`,`SET_NAME`,`WHOS_ON_FIRST`,`TARGET_OWNER`,`TARGET_TABLE`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_SUBS_SET` ( `APPLY_QUAL` varchar(256) NOT NULL, `SET_NAME` varchar(256) NOT NULL, `WHOS_ON_FIRST` varchar(256) NOT NULL, `SET_TYPE` longtext NOT NULL, `ACTIVATE` bigint(20) NOT NULL, `SOURCE_SERVER` longtext NOT NULL, `TARGET_SERVER` longtext NOT NULL, `STATUS` bigint(20) NOT NULL, `LASTRUN` varchar(40) DEFAULT NULL, `LASTSUCCESS` varchar(40) DEFAULT NULL, `SYNCHPOINT` bigint(20) DEFAULT NULL, `SYNCHTIME` varchar(40) DEFAULT NULL, `REPORTED_LASTSUCCESS` varchar(40) DEFAULT NULL, `REPORTED_SYNCHPOINT` bigint(20) DEFAULT NULL, `REPORTED_SYNCHTIME` varchar(40) DEFAULT NULL, `ORDER_NUMBER` bigint(20) NOT NULL, `ORDER_KIND` longtext DEFAULT NULL, `ORDER_SYNCHPOINT` bigint(20) DEFAULT NULL, `SOURCE_ID` longtext NOT NULL, `TARGET_ID` longtext NOT NULL, `REFRESH_TYPE` longtext NOT NULL, `SLEEP_MINUTES` bigint(20) DEFAULT NULL, `SLEEP_MILLISECONDS` bigint(20) DEFAULT NULL, `EVENT_NAME` longtext DEFAULT NULL, `LAST_EVENT_TIME` varchar(40) DEFAULT NULL, `COMMIT_COUNT` bigint(20) DEFAULT NULL, `MAX_SYNCH_MINUTES` bigint(20) DEFAULT NULL, `MAX_SYNCH_MILLISECONDS` bigint(20) DEFAULT NULL, `AUX_STMTS` bigint(20) NOT NULL, `LAST_ERROR` longtext DEFAULT NULL, `BLOCKED_OWNER` longtext DEFAULT NULL, `BLOCKED_TABLE` longtext DEFAULT NULL, `BLOCKED_ROW` longtext DEFAULT NULL, `RESOLVE` longtext DEFAULT NULL, `ADDED_BY` longtext NOT NULL, `TARGET_TRIGGERS` longtext DEFAULT NULL, PRIMARY KEY (`APPLY_QUAL`,`SET_NAME`,`WHOS_ON_FIRST`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_SUBS_STMTS` ( `APPLY_QUAL` varchar(191) NOT NULL, `SET_NAME` varchar(191) NOT NULL, `WHOS_ON_FIRST` varchar(191) NOT NULL, `BEFORE_OR_AFTER` varchar(191) NOT NULL, `STMT_NUMBER` bigint(20) NOT NULL, `EI_OR_CALL` longtext NOT NULL, `SQL_STMT` longtext NOT NULL, `ACCEPT_SQLSTATES` longtext DEFAULT NULL, PRIMARY KEY (`APPLY_QUAL`,`SET_NAME`,`WHOS_ON_FIRST`,`BEFORE_OR_AFTER`,`STMT_NUMBER`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
CREATE TABLE `IBMSNAP_UOW` ( `IBMSNAP_COMMITSEQ` bigint(20) NOT NULL, `IBMSNAP_UOWID` bigint(20) NOT NULL, `IBMSNAP_LOGMARKER` varchar(40) NOT NULL, `IBMSNAP_FIRST_INTENTSEQ` bigint(20) NOT NULL, `IBMSNAP_LAST_INTENTSEQ` bigint(20) NOT NULL, `IBMSNAP_CHANGES` bigint(20) NOT NULL, `IBMSNAP_REJ_CODE` longtext NOT NULL, `IBMSNAP_FIRST_COMMITSEQ` bigint(20) DEFAULT NULL, PRIMARY KEY (`IBMSNAP_COMMITSEQ`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `IBMSNAP_UOW` VALUES
(8,8,'2026-12-31 11:24:14.645857+00:00',144115188075855873,144115188075855874,2,'0',NULL);
CREATE TABLE `item` ( `id` int(11) NOT NULL, `label` varchar(20) NOT NULL, `qty` int(11) DEFAULT NULL, PRIMARY KEY (`id`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `item` VALUES
(1,'ink',11),
(3,'pad',NULL),
(4,'nib',40);
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER="app"@"%"*/ /*!50003 TRIGGER IF NOT EXISTS "IBMSNAP_45bc0544c2b4637e_insert" AFTER INSERT ON "item" FOR EACH ROW capture_f03f9e41: BEGIN
  IF FALSE THEN CREATE TEMPORARY TABLE `IBMSNAP_CD_item` (unused int); CREATE TEMPORARY TABLE `IBMSNAP_SEQUENCE` (unused int); CREATE TEMPORARY TABLE `item` (unused int); CALL `IBMSNAP_45bc0544c2b4637e_open_f03f9e41`(); END IF;
  IF BINARY database() = 'origin' THEN BEGIN
  DECLARE EXIT HANDLER FOR 1054, 1146, 1100, 1176, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078, 1062, 4084, 4089, 4091, 1104, 1931 BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'origin' AND TABLE_NAME = 'IBMSNAP_CD_item') AND EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = 'origin' AND ROUTINE_NAME = 'IBMSNAP_45bc0544c2b4637e_open_f03f9e41') THEN RESIGNAL; END IF;
  INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES ((uuid_short() & 0xFFFFFFFFFFFFFF), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END;
  BEGIN
  DECLARE EXIT HANDLER FOR 1054 BEGIN
  BEGIN DECLARE CONTINUE HANDLER FOR 1054 BEGIN END;
  SET @dpr_new_1 = NULL; DO @dpr_new_1 := NEW.`id`;
  SET @dpr_new_2 = NULL; DO @dpr_new_2 := NEW.`label`;
  SET @dpr_new_3 = NULL; DO @dpr_new_3 := NEW.`qty`;
  END;
  SET STATEMENT time_zone = '+00:00' FOR INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `label`, `qty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'I', @dpr_origin, @dpr_new_1, @dpr_new_2, @dpr_new_3);
  SET @dpr_number = lastval(`IBMSNAP_SEQUENCE`);
  INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', concat('incomplete ', @dpr_number));
  END;
  INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `label`, `qty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'I', @dpr_origin, NEW.`id`, NEW.`label`, NEW.`qty`);
  IF NOT @@unique_checks AND NOT @@foreign_key_checks THEN DO (SELECT 1 FROM `IBMSNAP_CD_item` WHERE FALSE); END IF;
  END;
  END; END IF;
END 
*/;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER="app"@"%"*/ /*!50003 TRIGGER IF NOT EXISTS "IBMSNAP_45bc0544c2b4637e_update" AFTER UPDATE ON "item" FOR EACH ROW capture_f03f9e41: BEGIN
  IF FALSE THEN CREATE TEMPORARY TABLE `IBMSNAP_CD_item` (unused int); CREATE TEMPORARY TABLE `IBMSNAP_SEQUENCE` (unused int); CREATE TEMPORARY TABLE `item` (unused int); CALL `IBMSNAP_45bc0544c2b4637e_open_f03f9e41`(); END IF;
  IF BINARY database() = 'origin' THEN BEGIN
  DECLARE EXIT HANDLER FOR 1054, 1146, 1100, 1176, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078, 1062, 4084, 4089, 4091, 1104, 1931 BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'origin' AND TABLE_NAME = 'IBMSNAP_CD_item') AND EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = 'origin' AND ROUTINE_NAME = 'IBMSNAP_45bc0544c2b4637e_open_f03f9e41') THEN RESIGNAL; END IF;
  INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES ((uuid_short() & 0xFFFFFFFFFFFFFF), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END;
  BEGIN
  DECLARE EXIT HANDLER FOR 1054 BEGIN
  BEGIN DECLARE CONTINUE HANDLER FOR 1054 BEGIN END;
  SET @dpr_new_1 = NULL; DO @dpr_new_1 := NEW.`id`;
  SET @dpr_new_2 = NULL; DO @dpr_new_2 := NEW.`label`;
  SET @dpr_new_3 = NULL; DO @dpr_new_3 := NEW.`qty`;
  SET @dpr_old_1 = NULL; DO @dpr_old_1 := OLD.`id`;
  SET @dpr_old_2 = NULL; DO @dpr_old_2 := OLD.`label`;
  SET @dpr_old_3 = NULL; DO @dpr_old_3 := OLD.`qty`;
  END;
  SET @dpr_unwritten = FALSE;
  IF (NOT @dpr_new_1 <=> @dpr_old_1) THEN BEGIN
  SET @dpr_unwritten = EXISTS (SELECT 1 FROM `item` AS c WHERE TRUE AND c.`id` = OLD.`id` AND c.`id` <=> OLD.`id` LOCK IN SHARE MODE);
  END; END IF;
  IF NOT @dpr_unwritten AND TRUE THEN
  SET STATEMENT time_zone = '+00:00' FOR INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `xid`, `label`, `xlabel`, `qty`, `xqty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'U', @dpr_origin, @dpr_new_1, @dpr_old_1, @dpr_new_2, @dpr_old_2, @dpr_new_3, @dpr_old_3);
  SET @dpr_number = lastval(`IBMSNAP_SEQUENCE`);
  INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', concat('incomplete ', @dpr_number));
  END IF;
  END;
  SET @dpr_unwritten = FALSE;
  IF (NOT NEW.`id` <=> OLD.`id` OR NOT BINARY NEW.`label` <=> BINARY OLD.`label` OR NOT NEW.`qty` <=> OLD.`qty`) THEN BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF (NOT NEW.`id` <=> OLD.`id`) THEN RESIGNAL; END IF;
  SET @dpr_unwritten = EXISTS (SELECT 1 FROM `item` AS c WHERE TRUE AND c.`id` = OLD.`id` AND c.`id` <=> OLD.`id` AND BINARY c.`label` <=> BINARY OLD.`label` AND c.`qty` <=> OLD.`qty` LOCK IN SHARE MODE);
  END; END IF;
  IF NOT @dpr_unwritten AND TRUE THEN
  INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `xid`, `label`, `xlabel`, `qty`, `xqty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'U', @dpr_origin, NEW.`id`, OLD.`id`, NEW.`label`, OLD.`label`, NEW.`qty`, OLD.`qty`);
  END IF;
  END;
  END; END IF;
END 
*/;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER="app"@"%"*/ /*!50003 TRIGGER IF NOT EXISTS "IBMSNAP_45bc0544c2b4637e_delete" AFTER DELETE ON "item" FOR EACH ROW capture_f03f9e41: BEGIN
  IF FALSE THEN CREATE TEMPORARY TABLE `IBMSNAP_CD_item` (unused int); CREATE TEMPORARY TABLE `IBMSNAP_SEQUENCE` (unused int); CREATE TEMPORARY TABLE `item` (unused int); CALL `IBMSNAP_45bc0544c2b4637e_open_f03f9e41`(); END IF;
  IF BINARY database() = 'origin' THEN BEGIN
  DECLARE EXIT HANDLER FOR 1054, 1146, 1100, 1176, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078, 1062, 4084, 4089, 4091, 1104, 1931 BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'origin' AND TABLE_NAME = 'IBMSNAP_CD_item') AND EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = 'origin' AND ROUTINE_NAME = 'IBMSNAP_45bc0544c2b4637e_open_f03f9e41') THEN RESIGNAL; END IF;
  INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES ((uuid_short() & 0xFFFFFFFFFFFFFF), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END;
  BEGIN
  DECLARE EXIT HANDLER FOR 1054 BEGIN
  BEGIN DECLARE CONTINUE HANDLER FOR 1054 BEGIN END;
  SET @dpr_old_1 = NULL; DO @dpr_old_1 := OLD.`id`;
  SET @dpr_old_2 = NULL; DO @dpr_old_2 := OLD.`label`;
  SET @dpr_old_3 = NULL; DO @dpr_old_3 := OLD.`qty`;
  END;
  SET STATEMENT time_zone = '+00:00' FOR INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `label`, `qty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'D', @dpr_origin, @dpr_old_1, @dpr_old_2, @dpr_old_3);
  SET @dpr_number = lastval(`IBMSNAP_SEQUENCE`);
  INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', concat('incomplete ', @dpr_number));
  END;
  INSERT INTO `IBMSNAP_CD_item` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `label`, `qty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'D', @dpr_origin, OLD.`id`, OLD.`label`, OLD.`qty`);
  END;
  END; END IF;
END 
*/;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
CREATE TABLE `reading` ( `sensor` varchar(20) DEFAULT NULL, `degrees` int(11) DEFAULT NULL ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `reading` VALUES
('roof',5),
('roof',5),
('roof',5);
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER="app"@"%"*/ /*!50003 TRIGGER IF NOT EXISTS "IBMSNAP_bea20be196341eae_insert" AFTER INSERT ON "reading" FOR EACH ROW capture_44a1b9e3: BEGIN
  IF FALSE THEN CREATE TEMPORARY TABLE `IBMSNAP_CD_reading` (unused int); CREATE TEMPORARY TABLE `IBMSNAP_SEQUENCE` (unused int); CREATE TEMPORARY TABLE `reading` (unused int); CALL `IBMSNAP_bea20be196341eae_open_44a1b9e3`(); END IF;
  IF BINARY database() = 'origin' THEN BEGIN
  DECLARE EXIT HANDLER FOR 1054, 1146, 1100, 1176, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078, 1062, 4084, 4089, 4091, 1104, 1931 BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'origin' AND TABLE_NAME = 'IBMSNAP_CD_reading') AND EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = 'origin' AND ROUTINE_NAME = 'IBMSNAP_bea20be196341eae_open_44a1b9e3') THEN RESIGNAL; END IF;
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES ((uuid_short() & 0xFFFFFFFFFFFFFF), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END;
  BEGIN
  DECLARE EXIT HANDLER FOR 1054 BEGIN
  BEGIN DECLARE CONTINUE HANDLER FOR 1054 BEGIN END;
  SET @dpr_new_1 = NULL; DO @dpr_new_1 := NEW.`sensor`;
  SET @dpr_new_2 = NULL; DO @dpr_new_2 := NEW.`degrees`;
  END;
  SET STATEMENT time_zone = '+00:00' FOR INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `sensor`, `degrees`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'I', @dpr_origin, @dpr_new_1, @dpr_new_2);
  SET @dpr_number = lastval(`IBMSNAP_SEQUENCE`);
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', concat('incomplete ', @dpr_number));
  END;
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `sensor`, `degrees`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'I', @dpr_origin, NEW.`sensor`, NEW.`degrees`);
  IF NOT @@unique_checks AND NOT @@foreign_key_checks THEN DO (SELECT 1 FROM `IBMSNAP_CD_reading` WHERE FALSE); END IF;
  END;
  END; END IF;
END 
*/;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER="app"@"%"*/ /*!50003 TRIGGER IF NOT EXISTS "IBMSNAP_bea20be196341eae_update" AFTER UPDATE ON "reading" FOR EACH ROW capture_44a1b9e3: BEGIN
  IF FALSE THEN CREATE TEMPORARY TABLE `IBMSNAP_CD_reading` (unused int); CREATE TEMPORARY TABLE `IBMSNAP_SEQUENCE` (unused int); CREATE TEMPORARY TABLE `reading` (unused int); CALL `IBMSNAP_bea20be196341eae_open_44a1b9e3`(); END IF;
  IF BINARY database() = 'origin' THEN BEGIN
  DECLARE EXIT HANDLER FOR 1054, 1146, 1100, 1176, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078, 1062, 4084, 4089, 4091, 1104, 1931 BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'origin' AND TABLE_NAME = 'IBMSNAP_CD_reading') AND EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = 'origin' AND ROUTINE_NAME = 'IBMSNAP_bea20be196341eae_open_44a1b9e3') THEN RESIGNAL; END IF;
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES ((uuid_short() & 0xFFFFFFFFFFFFFF), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END;
  BEGIN
  DECLARE EXIT HANDLER FOR 1054 BEGIN
  BEGIN DECLARE CONTINUE HANDLER FOR 1054 BEGIN END;
  SET @dpr_new_1 = NULL; DO @dpr_new_1 := NEW.`sensor`;
  SET @dpr_new_2 = NULL; DO @dpr_new_2 := NEW.`degrees`;
  SET @dpr_old_1 = NULL; DO @dpr_old_1 := OLD.`sensor`;
  SET @dpr_old_2 = NULL; DO @dpr_old_2 := OLD.`degrees`;
  END;
  SET @dpr_unwritten = FALSE;
  IF FALSE OR FALSE AND NOT (NOT BINARY @dpr_new_1 <=> BINARY @dpr_old_1 OR NOT @dpr_new_2 <=> @dpr_old_2) THEN
  SET @dpr_unwritten = TRUE;
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END IF;
  IF NOT @dpr_unwritten AND TRUE THEN
  SET STATEMENT time_zone = '+00:00' FOR INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `sensor`, `xsensor`, `degrees`, `xdegrees`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'U', @dpr_origin, @dpr_new_1, @dpr_old_1, @dpr_new_2, @dpr_old_2);
  SET @dpr_number = lastval(`IBMSNAP_SEQUENCE`);
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', concat('incomplete ', @dpr_number));
  END IF;
  END;
  SET @dpr_unwritten = FALSE;
  IF FALSE OR FALSE AND NOT (NOT BINARY NEW.`sensor` <=> BINARY OLD.`sensor` OR NOT NEW.`degrees` <=> OLD.`degrees`) THEN
  SET @dpr_unwritten = TRUE;
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END IF;
  IF NOT @dpr_unwritten AND TRUE THEN
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `sensor`, `xsensor`, `degrees`, `xdegrees`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'U', @dpr_origin, NEW.`sensor`, OLD.`sensor`, NEW.`degrees`, OLD.`degrees`);
  END IF;
  END;
  END; END IF;
END 
*/;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER="app"@"%"*/ /*!50003 TRIGGER IF NOT EXISTS "IBMSNAP_bea20be196341eae_delete" AFTER DELETE ON "reading" FOR EACH ROW capture_44a1b9e3: BEGIN
  IF FALSE THEN CREATE TEMPORARY TABLE `IBMSNAP_CD_reading` (unused int); CREATE TEMPORARY TABLE `IBMSNAP_SEQUENCE` (unused int); CREATE TEMPORARY TABLE `reading` (unused int); CALL `IBMSNAP_bea20be196341eae_open_44a1b9e3`(); END IF;
  IF BINARY database() = 'origin' THEN BEGIN
  DECLARE EXIT HANDLER FOR 1054, 1146, 1100, 1176, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078, 1062, 4084, 4089, 4091, 1104, 1931 BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'origin' AND TABLE_NAME = 'IBMSNAP_CD_reading') AND EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = 'origin' AND ROUTINE_NAME = 'IBMSNAP_bea20be196341eae_open_44a1b9e3') THEN RESIGNAL; END IF;
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES ((uuid_short() & 0xFFFFFFFFFFFFFF), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END;
  BEGIN
  DECLARE EXIT HANDLER FOR 1054 BEGIN
  BEGIN DECLARE CONTINUE HANDLER FOR 1054 BEGIN END;
  SET @dpr_old_1 = NULL; DO @dpr_old_1 := OLD.`sensor`;
  SET @dpr_old_2 = NULL; DO @dpr_old_2 := OLD.`degrees`;
  END;
  SET STATEMENT time_zone = '+00:00' FOR INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `sensor`, `degrees`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'D', @dpr_origin, @dpr_old_1, @dpr_old_2);
  SET @dpr_number = lastval(`IBMSNAP_SEQUENCE`);
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', concat('incomplete ', @dpr_number));
  END;
  INSERT INTO `IBMSNAP_CD_reading` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `sensor`, `degrees`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'D', @dpr_origin, OLD.`sensor`, OLD.`degrees`);
  END;
  END; END IF;
END 
*/;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
CREATE TABLE `stock` ( `id` int(11) NOT NULL, `qty` int(11) NOT NULL, PRIMARY KEY (`id`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin;
INSERT INTO `stock` VALUES
(1,100),
(2,80),
(3,100);
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER="app"@"%"*/ /*!50003 TRIGGER IF NOT EXISTS "IBMSNAP_673b9a6b7015c067_insert" AFTER INSERT ON "stock" FOR EACH ROW capture_4f80605d: BEGIN
  IF FALSE THEN CREATE TEMPORARY TABLE `IBMSNAP_CD_stock` (unused int); CREATE TEMPORARY TABLE `IBMSNAP_SEQUENCE` (unused int); CREATE TEMPORARY TABLE `stock` (unused int); CALL `IBMSNAP_673b9a6b7015c067_open_4f80605d`(); END IF;
  IF BINARY database() = 'origin' THEN BEGIN
  DECLARE EXIT HANDLER FOR 1054, 1146, 1100, 1176, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078, 1062, 4084, 4089, 4091, 1104, 1931 BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'origin' AND TABLE_NAME = 'IBMSNAP_CD_stock') AND EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = 'origin' AND ROUTINE_NAME = 'IBMSNAP_673b9a6b7015c067_open_4f80605d') THEN RESIGNAL; END IF;
  INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES ((uuid_short() & 0xFFFFFFFFFFFFFF), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END;
  BEGIN
  DECLARE EXIT HANDLER FOR 1054 BEGIN
  BEGIN DECLARE CONTINUE HANDLER FOR 1054 BEGIN END;
  SET @dpr_new_1 = NULL; DO @dpr_new_1 := NEW.`id`;
  SET @dpr_new_2 = NULL; DO @dpr_new_2 := NEW.`qty`;
  END;
  SET STATEMENT time_zone = '+00:00' FOR INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `qty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'I', @dpr_origin, @dpr_new_1, @dpr_new_2);
  SET @dpr_number = lastval(`IBMSNAP_SEQUENCE`);
  INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', concat('incomplete ', @dpr_number));
  END;
  INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `qty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'I', @dpr_origin, NEW.`id`, NEW.`qty`);
  IF NOT @@unique_checks AND NOT @@foreign_key_checks THEN DO (SELECT 1 FROM `IBMSNAP_CD_stock` WHERE FALSE); END IF;
  END;
  END; END IF;
END 
*/;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER="app"@"%"*/ /*!50003 TRIGGER IF NOT EXISTS "IBMSNAP_673b9a6b7015c067_update" AFTER UPDATE ON "stock" FOR EACH ROW capture_4f80605d: BEGIN
  IF FALSE THEN CREATE TEMPORARY TABLE `IBMSNAP_CD_stock` (unused int); CREATE TEMPORARY TABLE `IBMSNAP_SEQUENCE` (unused int); CREATE TEMPORARY TABLE `stock` (unused int); CALL `IBMSNAP_673b9a6b7015c067_open_4f80605d`(); END IF;
  IF BINARY database() = 'origin' THEN BEGIN
  DECLARE EXIT HANDLER FOR 1054, 1146, 1100, 1176, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078, 1062, 4084, 4089, 4091, 1104, 1931 BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'origin' AND TABLE_NAME = 'IBMSNAP_CD_stock') AND EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = 'origin' AND ROUTINE_NAME = 'IBMSNAP_673b9a6b7015c067_open_4f80605d') THEN RESIGNAL; END IF;
  INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES ((uuid_short() & 0xFFFFFFFFFFFFFF), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END;
  BEGIN
  DECLARE EXIT HANDLER FOR 1054 BEGIN
  BEGIN DECLARE CONTINUE HANDLER FOR 1054 BEGIN END;
  SET @dpr_new_1 = NULL; DO @dpr_new_1 := NEW.`id`;
  SET @dpr_new_2 = NULL; DO @dpr_new_2 := NEW.`qty`;
  SET @dpr_old_1 = NULL; DO @dpr_old_1 := OLD.`id`;
  SET @dpr_old_2 = NULL; DO @dpr_old_2 := OLD.`qty`;
  END;
  SET @dpr_unwritten = FALSE;
  IF (NOT @dpr_new_1 <=> @dpr_old_1) THEN BEGIN
  SET @dpr_unwritten = EXISTS (SELECT 1 FROM `stock` AS c WHERE TRUE AND c.`id` = OLD.`id` AND c.`id` <=> OLD.`id` LOCK IN SHARE MODE);
  END; END IF;
  IF NOT @dpr_unwritten AND TRUE THEN
  SET STATEMENT time_zone = '+00:00' FOR INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `xid`, `qty`, `xqty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'U', @dpr_origin, @dpr_new_1, @dpr_old_1, @dpr_new_2, @dpr_old_2);
  SET @dpr_number = lastval(`IBMSNAP_SEQUENCE`);
  INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', concat('incomplete ', @dpr_number));
  END IF;
  END;
  SET @dpr_unwritten = FALSE;
  IF (NOT NEW.`id` <=> OLD.`id` OR NOT NEW.`qty` <=> OLD.`qty`) THEN BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF (NOT NEW.`id` <=> OLD.`id`) THEN RESIGNAL; END IF;
  SET @dpr_unwritten = EXISTS (SELECT 1 FROM `stock` AS c WHERE TRUE AND c.`id` = OLD.`id` AND c.`id` <=> OLD.`id` AND c.`qty` <=> OLD.`qty` LOCK IN SHARE MODE);
  END; END IF;
  IF NOT @dpr_unwritten AND TRUE THEN
  INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `xid`, `qty`, `xqty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'U', @dpr_origin, NEW.`id`, OLD.`id`, NEW.`qty`, OLD.`qty`);
  END IF;
  END;
  END; END IF;
END 
*/;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_nopad_bin */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION,SIMULTANEOUS_ASSIGNMENT' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER="app"@"%"*/ /*!50003 TRIGGER IF NOT EXISTS "IBMSNAP_673b9a6b7015c067_delete" AFTER DELETE ON "stock" FOR EACH ROW capture_4f80605d: BEGIN
  IF FALSE THEN CREATE TEMPORARY TABLE `IBMSNAP_CD_stock` (unused int); CREATE TEMPORARY TABLE `IBMSNAP_SEQUENCE` (unused int); CREATE TEMPORARY TABLE `stock` (unused int); CALL `IBMSNAP_673b9a6b7015c067_open_4f80605d`(); END IF;
  IF BINARY database() = 'origin' THEN BEGIN
  DECLARE EXIT HANDLER FOR 1054, 1146, 1100, 1176, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078, 1062, 4084, 4089, 4091, 1104, 1931 BEGIN
  DECLARE EXIT HANDLER FOR 1146, 1100 IF EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'origin' AND TABLE_NAME = 'IBMSNAP_CD_stock') AND EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = 'origin' AND ROUTINE_NAME = 'IBMSNAP_673b9a6b7015c067_open_4f80605d') THEN RESIGNAL; END IF;
  INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES ((uuid_short() & 0xFFFFFFFFFFFFFF), NULL, utc_timestamp(6), 'G', @dpr_origin);
  END;
  BEGIN
  DECLARE EXIT HANDLER FOR 1054 BEGIN
  BEGIN DECLARE CONTINUE HANDLER FOR 1054 BEGIN END;
  SET @dpr_old_1 = NULL; DO @dpr_old_1 := OLD.`id`;
  SET @dpr_old_2 = NULL; DO @dpr_old_2 := OLD.`qty`;
  END;
  SET STATEMENT time_zone = '+00:00' FOR INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `qty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'D', @dpr_origin, @dpr_old_1, @dpr_old_2);
  SET @dpr_number = lastval(`IBMSNAP_SEQUENCE`);
  INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN) VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'G', concat('incomplete ', @dpr_number));
  END;
  INSERT INTO `IBMSNAP_CD_stock` (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN, `id`, `qty`)
    VALUES (nextval(`IBMSNAP_SEQUENCE`), NULL, utc_timestamp(6), 'D', @dpr_origin, OLD.`id`, OLD.`qty`);
  END;
  END; END IF;
END 
*/;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
