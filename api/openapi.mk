$(BUILD)/api/bisheng/describe.o: api/bisheng/openapi.json
