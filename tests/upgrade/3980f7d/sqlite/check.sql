-- notes: sort title does not seek
CREATE INDEX seek_note_81d86cb5 ON note (project_id, org, (lower(title)), id);
-- notes: sort mixed does not seek
CREATE INDEX seek_note_ca8f8146 ON note (project_id, org, score DESC, made, id);
