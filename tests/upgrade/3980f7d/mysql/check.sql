-- notes: sort title does not seek
ALTER TABLE note ADD COLUMN keysetd_42c4cb32 VARCHAR(40) COLLATE utf8mb4_unicode_ci AS (lower(title)) VIRTUAL INVISIBLE;
CREATE INDEX seek_note_6793ca47 ON note (project_id, org, keysetd_42c4cb32, id);
-- notes: sort mixed does not seek
CREATE INDEX seek_note_ca8f8146 ON note (project_id, org, score DESC, made, id);
CREATE INDEX seek_note_7adba845 ON note (project_id, org, score, made DESC, id DESC);
