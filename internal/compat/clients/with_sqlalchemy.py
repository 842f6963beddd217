"""Repair under SQLAlchemy's ORM, over psycopg 3. orm_test.go says what each step must give."""

from datetime import datetime
from decimal import Decimal

from scenario import RUNS, UNNAMED, URL, Lines, person, play
from sqlalchemy import MetaData, create_engine, func, inspect, make_url, select, text
from sqlalchemy.exc import ProgrammingError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

engine = create_engine(
    make_url(URL).set(drivername="postgresql+psycopg"), connect_args={"prepare_threshold": None} if UNNAMED else {}
)


class Base(DeclarativeBase):
    pass


class Columns:
    """The columns of people that every mapping has right."""

    __tablename__ = "people"
    id: Mapped[int] = mapped_column(primary_key=True)
    balance: Mapped[Decimal]
    joined: Mapped[datetime]
    active: Mapped[bool]
    nickname: Mapped[str | None]


# Each has a MetaData of its own, as they map the same table.
class Person(Columns, Base):
    metadata = MetaData()
    name: Mapped[str]


class Misspelt(Columns, Base):
    metadata = MetaData()
    nmae: Mapped[str]


class Unmigrated(Columns, Base):
    metadata = MetaData()
    shoe_size: Mapped[int]


def flush_person(session: Session, key: int) -> None:
    session.add(Person(id=key, name="Ann", balance=Decimal("0.25"), joined=datetime(2025, 1, 2, 3, 4, 5), active=False))
    session.flush()


def committed_people(key: int) -> int | None:
    with Session(engine) as session:
        return session.scalar(select(func.count()).where(Person.id == key))


def slip() -> Lines:
    with Session(engine) as session, session.begin():
        flush_person(session, 8)
        for _ in range(RUNS):
            for one in session.scalars(select(Misspelt).where(Misspelt.id >= 7).order_by(Misspelt.id)):
                yield person([one.id, one.nmae, one.balance, one.joined, one.active, one.nickname])
            session.expunge_all()
    yield committed_people(8)


def missing() -> Lines:
    with Session(engine) as session, session.begin():
        flush_person(session, 9)
        try:
            yield session.get(Unmigrated, 7)
        except ProgrammingError as error:
            yield getattr(error.orig, "sqlstate", error)
    yield committed_people(9)


def has_table() -> Lines:
    yield from (inspect(engine).has_table(name) for name in ("people", "poeple"))
    with Session(engine) as session:
        yield session.scalar(text("select name from poeple where id = :id"), {"id": 7})
    yield inspect(engine).has_table("poeple")


play({"slip": slip, "missing": missing, "has_table": has_table})
