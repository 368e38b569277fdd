-- notes: sort title does not seek
CREATE INDEX seek_note_81d86cb5 ON note (project_id, org, (lower(title)), id);
-- notes: sort mixed does not seek
CREATE INDEX seek_note_58169fa8 ON note (project_id, org, score DESC NULLS LAST, made, id);
-- On a table in use, add CONCURRENTLY so that writes go on during the build.
