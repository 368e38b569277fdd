"""The usual way: FastAPI, SQLAlchemy and sqlakeyset, with BatchCheck until the page is full."""

import datetime
import functools
import os
from contextlib import asynccontextmanager

import jwt
from fastapi import FastAPI, Header
from openfga_sdk import ClientConfiguration, OpenFgaClient
from openfga_sdk.client.models import ClientBatchCheckItem, ClientBatchCheckRequest
from sqlakeyset.asyncio import select_page
from sqlalchemy import BigInteger, Column, DateTime, MetaData, String, Table, select
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine

PAGE_SIZE = 20
BATCH = 50  # the most that one BatchCheck takes

document = Table(
    "document",
    MetaData(),
    Column("id", BigInteger, primary_key=True),
    Column("title", String, nullable=False),
    Column("updated_at", DateTime, nullable=False),
)
RECENT = select(document).order_by(document.c.updated_at.desc(), document.c.id.desc())
sessions = async_sessionmaker(create_async_engine(os.environ["DATABASE_URL"], pool_size=16))


@asynccontextmanager
async def lifespan(app):
    configuration = ClientConfiguration(
        api_url=os.environ["FGA_URL"],
        store_id=os.environ["FGA_STORE"],
        authorization_model_id=os.environ["FGA_MODEL"],
    )
    async with OpenFgaClient(configuration) as app.state.fga:
        yield


app = FastAPI(lifespan=lifespan)


@functools.cache
def user_of(authorization: str) -> str:
    token = authorization.removeprefix("Bearer ")
    return "user:" + jwt.decode(token, os.environ["JWT_SECRET"], algorithms=["HS256"])["sub"]


async def allowed(user: str, rows) -> list:
    checks = [
        ClientBatchCheckItem(user, "viewer", f"document:{row.id}", correlation_id=str(row.id))
        for row in rows
    ]
    answer = await app.state.fga.batch_check(ClientBatchCheckRequest(checks=checks))
    ids = {int(item.correlation_id) for item in answer.result if item.allowed}
    return [row for row in rows if row.id in ids]


@app.get("/")
async def page(time: datetime.datetime, id: int, authorization: str = Header()) -> dict:
    rows, after = [], (time, id)
    while len(rows) <= PAGE_SIZE:
        async with sessions() as session:
            batch = await select_page(session, RECENT, per_page=BATCH, after=after)
        rows += await allowed(user_of(authorization), batch) if batch else []
        if not batch.paging.has_next:
            break
        after = batch.paging.last
    return {"data": [row._asdict() for row in rows[:PAGE_SIZE]], "has_more": len(rows) > PAGE_SIZE}
