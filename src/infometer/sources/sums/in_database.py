"""Sums by cluster of a table in a database."""

from dataclasses import dataclass

from infometer.sources.databases.source import DatabaseSource
from infometer.sources.statements.spelling import SPELLINGS
from infometer.sources.sums.in_sql import Readers, label_expression, sums_of, sums_query
from infometer.sources.sums.rule import Rule, Sums


@dataclass(frozen=True)
class DatabaseSummer:
    source: DatabaseSource

    def _readers(self, rule: Rule) -> Readers:
        source, dialect = self.source, self.source.session.dialect
        fields, categories = source.fields(rule.columns), [each.column for each in rule.indicators]
        source.coders(categories)  # Learns their spellings, once.

        def spellings(name: str, text: str | None) -> str:
            """Every way in which the engine stores this label, or with None a missing value."""
            stored = [each for each, label in source.profiled[name].spellings if (label or None) == text]
            return ", ".join(map(dialect.bytes_literal, stored or ([text.encode(source.encoding)] if text else [])))

        def label(name: str) -> str:
            value, blank = fields[name].value, spellings(name, None)
            return f"CASE WHEN {value} NOT IN ({blank}) THEN {value} END" if blank else value

        return Readers(SPELLINGS[dialect.name], lambda name: fields[name].value, label, spellings)

    def sums(self, rule: Rule) -> Sums:
        session, weight = self.source.session, self.source.queries.weight
        return sums_of(rule, session.rows(sums_query(rule, self._readers(rule), session.database.relation, weight)))

    def label_sql(self, rule: Rule) -> str:
        return label_expression(rule, self._readers(rule))
