"""Whatever happens to the input, the store has its present rows and those it no longer reaches."""

import itertools
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tests.project import day

pytestmark = pytest.mark.slow

SHAPES = list(itertools.product(["id", "no id"], ["clock", "dates"]))


class World:
    """``truth`` has each day's rows as the source last had them, purged or not."""

    def __init__(self, project, shape, seed):
        self.project, self.rng = project, np.random.default_rng(seed)
        self.has_id, self.has_clock = shape[0] == "id", shape[1] == "clock"
        # Coarse scores often agree by chance, and with only a date they cannot tell rows apart.
        self.digits = int(self.rng.choice([1, 2, 4] if self.has_id or self.has_clock else [3, 4]))
        self.truth, self.numbers, self.today = {}, itertools.count(1), -1

    def new_day(self):
        self.today += 1
        size = int(self.rng.integers(60, 120))
        seconds = np.sort(self.rng.choice(86_400, size, replace=False)) * self.has_clock
        start = datetime.combine(day(self.today), datetime.min.time())
        rows = pl.DataFrame(
            {
                "id": [f"r{next(self.numbers)}" for _ in range(size)],
                "time": [start + timedelta(seconds=int(second)) for second in seconds],
                "label": self.rng.integers(0, 2, size),
            }
        )
        self.truth[self.today] = self.rescored(rows.drop([] if self.has_id else ["id"]))
        return self.truth[self.today]

    def rescored(self, rows):
        return rows.with_columns(score=self.rng.random(rows.height).round(self.digits))

    def corrected(self, rows):
        """Some rows go and some labels flip. The first stays, or its going would be a purge."""
        place = pl.int_range(pl.len())
        rows = rows.filter((place == 0) | pl.Series(self.rng.random(rows.height) > 0.2))
        return rows.with_columns(
            label=pl.when(place % 7 == 3).then(1 - pl.col("label")).otherwise("label")
        )

    def check(self, moves):
        assert self.project.run(self.today).errors == [], moves
        score, label = pl.col("score"), pl.col("label")
        cost = pl.when(score >= 0.5).then(1 - label).otherwise(10 * label).sum()
        expected = [
            (day(number), *rows.select(pl.len(), label.sum(), cost.alias("cost")).row(0))
            for number, rows in sorted(self.truth.items())
        ]
        found = self.project.daily().select("day", "rows", "positives", "cost").rows()
        assert found == expected, moves


class Folder(World):
    """Each day lies in one or more files."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.files = {}

    def put(self, number, rows, parts=1, name=None):
        self.remove(number)
        self.truth[number] = rows
        names = [name or f"scores/{next(self.numbers)}.csv" for _ in range(parts)]
        self.files[number] = [
            self.project.write(name, rows[place::parts]) for place, name in enumerate(names)
        ]

    def remove(self, number):
        for path in self.files.pop(number, []):
            path.unlink()

    def some_day(self, *, one_file=False):
        if one_file and not any(len(paths) == 1 for paths in self.files.values()):
            self.put(self.today + 1, self.new_day())
            self.check("add")
        days = [n for n, paths in self.files.items() if len(paths) == 1 or not one_file]
        number = int(self.rng.choice(days))
        return number, f"scores/{self.files[number][0].name}"

    def add(self):
        self.put(self.today + 1, self.new_day(), parts=int(self.rng.integers(1, 4)))

    def compact(self):
        number, _ = self.some_day()
        self.put(number, self.truth[number].sample(fraction=1, shuffle=True, seed=0).sort("time"))

    def split(self):
        number, _ = self.some_day(one_file=True)
        self.put(number, self.truth[number], parts=3)

    def rescore_the_parts_into_one(self):
        self.put(self.today + 1, self.new_day(), parts=2)
        self.check("add")
        self.put(self.today, self.rescored(self.truth[self.today]))

    def rescore_in_place(self):
        number, name = self.some_day(one_file=True)
        self.put(number, self.rescored(self.truth[number]), name=name)

    def correct_in_place(self):
        number, name = self.some_day(one_file=True)
        self.put(number, self.corrected(self.truth[number]), name=name)

    def correct_under_a_new_name(self):
        number, _ = self.some_day(one_file=True)
        rows = self.truth[number]
        self.put(number, pl.concat([self.corrected(rows[:-1]), rows[-1:]]))

    def spoil_and_restore(self):
        number, name = self.some_day(one_file=True)
        good = self.truth[number]
        jitter = pl.duration(
            seconds=self.has_clock * (43_200 - pl.col("time").dt.hour().cast(int) * 3600) // 100
        )
        bad = self.rescored(self.corrected(good)).with_columns(pl.col("time") + jitter)
        self.put(number, bad, name=name)
        self.check("spoil")
        self.put(number, good, name=name)

    def rename(self):
        number, _ = self.some_day()
        paths = self.files[number]
        self.files[number] = [
            path.rename(path.with_name(f"{next(self.numbers)}.csv")) for path in paths
        ]

    def copy_and_remove_the_copy(self):
        _, name = self.some_day()
        copy = self.project.write("scores/latest.csv", (self.project.folder / name).read_bytes())
        self.check("copy")
        copy.unlink()

    def rotate(self):
        rows = self.new_day()
        self.put(self.today, rows.head(15), name="scores/current.csv")
        self.check("begin")
        self.put(self.today, rows)

    def purge(self):
        self.remove(min(self.files))
        self.add()

    def empty_the_inbox(self):
        for number in list(self.files):
            self.remove(number)
        self.add()

    MOVES = (add, compact, split, rescore_the_parts_into_one, rescore_in_place, correct_in_place)
    MOVES += (correct_under_a_new_name, spoil_and_restore, rename, copy_and_remove_the_copy)
    MOVES += (rotate, purge, empty_the_inbox)


class Window(World):
    """One file, or one table, holds all rows but the oldest ``purged`` ones."""

    def __init__(self, *arguments, table):
        super().__init__(*arguments)
        self.table, self.first, self.purged = table, 0, 0
        if table:
            source = {"path": None, "database": "team.db", "query": "SELECT * FROM scored"}
            self.project.configure(scores=source | {"id": "id" if self.has_id else []})

    def publish(self, *, empty=False):
        days = [rows for number, rows in sorted(self.truth.items()) if number >= self.first]
        rows = pl.concat(days)[self.purged :].clear() if empty else pl.concat(days)[self.purged :]
        if not self.table:
            self.project.write("scores/all.csv", rows)
            return
        with closing(sqlite3.connect(self.project.folder / "team.db")) as database, database:
            database.execute("DROP TABLE IF EXISTS scored")
            database.execute(f"CREATE TABLE scored ({', '.join(rows.columns)})")
            marks = ", ".join("?" * rows.width)
            database.executemany(
                f"INSERT INTO scored VALUES ({marks})", rows.cast({"time": pl.String}).rows()
            )

    def add(self):
        self.new_day()
        self.publish()

    def slide(self):
        """With a clock, the window may begin in the middle of a day."""
        if self.first < self.today:
            self.first, self.purged = self.first + 1, int(self.rng.integers(40)) * self.has_clock
        self.add()

    def correct(self):
        self.add()
        self.check("add")
        number = int(self.rng.integers(self.first + 1, self.today + 1))
        self.truth[number] = self.corrected(self.truth[number])
        self.publish()

    def rescore(self):
        """One day that is scored again could as well be its second half, so there are several."""
        self.add()
        self.check("add")
        for number in range(self.first, self.today + 1):
            rows, kept = self.truth[number], self.purged if number == self.first else 0
            self.truth[number] = pl.concat([rows[:kept], self.rescored(rows[kept:])])
        self.publish()

    def delete_a_day(self):
        for _ in range(2):
            self.add()
        self.check("add")
        self.truth[self.today - 1], whole = (
            self.truth[self.today].clear(),
            self.truth[self.today - 1],
        )
        self.publish()
        del self.truth[self.today - 1]
        self.check("delete")
        self.truth[self.today - 1] = whole
        self.publish()

    def reload(self):
        self.publish(empty=True)
        self.check("empty")
        self.add()

    def stage_one_day(self):
        self.first, self.purged = self.today + 1, 0
        self.add()

    MOVES = (add, slide, slide, correct, rescore, delete_a_day, reload, stage_one_day)


def play(world, moves):
    """Every move comes up once in a random order, with a run after each."""
    world.add()
    world.check("add")
    done = []
    for move in world.rng.permutation(world.MOVES)[:moves]:
        done.append(move.__name__)
        move(world)
        world.check(done)


@pytest.mark.parametrize("shape", SHAPES, ids=", ".join)
def test_a_folder_of_files(project, shape, seed=0):
    play(Folder(project, shape, [seed, SHAPES.index(shape)]), 13)


@pytest.mark.parametrize("shape", SHAPES, ids=", ".join)
@pytest.mark.parametrize("table", [False, True], ids=["file", "table"])
def test_a_moving_window(project, shape, table, seed=0):
    play(Window(project, shape, [seed, table, SHAPES.index(shape)], table=table), 8)
