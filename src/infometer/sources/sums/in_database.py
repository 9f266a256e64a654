"""Sums by cluster of a table in a database."""

from dataclasses import dataclass
from functools import cached_property

from infometer.sources.cleaning import numeric_codes
from infometer.sources.databases.connection import Session
from infometer.sources.statements.spelling import SPELLINGS
from infometer.sources.sums.in_sql import Readers, label_expression, number_reader, sums_of, sums_query
from infometer.sources.sums.rule import Rule, Sums


@dataclass(frozen=True)
class DatabaseSummer:
    session: Session
    na_values: tuple[str, ...]
    weights: str | None

    @cached_property
    def _readers(self) -> Readers:
        dialect = self.session.dialect

        def spellings(text: str) -> list[str]:
            """Some engines write a whole double with ".0"."""
            whole = text.lstrip("-").isdigit() and numeric_codes((text,))
            return [
                dialect.bytes_literal(each.encode(dialect.encoding)) for each in (text, *[text + ".0"] * bool(whole))
            ]

        def label(name: str) -> str:
            value = dialect.as_bytes(dialect.column(name))
            absent = ", ".join(each for text in ("", *self.na_values) for each in spellings(text))
            return f"CASE WHEN {value} NOT IN ({absent}) THEN {value} END"

        number = number_reader(dialect, dialect.column, self.na_values)
        return Readers(SPELLINGS[dialect.name], number, label, lambda _, text: ", ".join(spellings(text)))

    def sums(self, rule: Rule) -> Sums:
        origin = self.session.database.relation.sql(self.session.dialect.name)
        weight = None if self.weights is None else self._readers.number(self.weights)
        return sums_of(rule, self.session.rows(sums_query(rule, self._readers, origin, weight)))

    def label_sql(self, rule: Rule) -> str:
        return label_expression(rule, self._readers)
