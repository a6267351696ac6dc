"""Taking back Alembic's and Django's migrations."""

import pytest

pytestmark = pytest.mark.full

PRICE = 'op.add_column("items", sa.Column("price", sa.Integer))'
DROP_PRICE = 'op.drop_column("items", "price")'
ADD_FIELD = 'migrations.AddField("item", "{}", models.IntegerField(null=True))'


def add(site, column, down=None, **options):
    name = site.add(column, PRICE.replace("price", column), operations=ADD_FIELD.format(column), **options)
    if site.format == "alembic":
        with site.path(name).open("a") as file:
            file.write(f"def downgrade():\n    {down or DROP_PRICE.replace('price', column)}\n")
    return name


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql"])
@pytest.mark.parametrize("kind", ["alembic", "django"])
def test_a_migration_and_all_after_it_are_taken_back(make_python_site, kind, engine):
    site = make_python_site(kind, engine)
    price, stock = add(site, "price"), add(site, "stock")
    site.fill()

    plan = site.preview(price, undo=True)
    assert (plan.data_loss, plan.loss_measured, plan.approval_required) == (False, True, False), plan.text()
    assert "DROP COLUMN" in plan.sql
    assert plan.left_behind == [] and "applied again" in plan.text()
    done = site.apply(plan)
    assert done.applied and done.ran == [stock, price], done.text()
    assert site.rows("SELECT * FROM items WHERE id = 1") == [(1, "first")]
    if kind == "alembic":
        assert site.rows("SELECT version_num FROM alembic_version") == [(site.names[0],)]
    else:
        assert site.rows("SELECT name FROM django_migrations") == [("0001_items",)]


def test_only_the_named_branch_goes_and_its_values_count_as_loss(make_python_site):
    site = make_python_site("alembic")
    left, right = add(site, "price"), add(site, "stock", after=site.names[:1])
    site.migrate(left, rehearse=True)
    site.migrate(right, rehearse=True)
    site.rows("INSERT INTO items (id, price) VALUES (1, 5)")
    assert "Name the one" in site.refusal(undo=True).next

    plan = site.preview(left, undo=True)
    assert plan.data_loss and [step.name for step in plan.steps] == [left]
    site.apply(plan)
    assert site.rows("SELECT version_num FROM alembic_version") == [(right,)]


@pytest.mark.parametrize(("down", "reason"), [("pass", "is empty"), ("raise NotImplementedError", "raises")])
def test_a_revision_with_no_way_down_is_refused(make_python_site, down, reason):
    site = make_python_site("alembic")
    add(site, "price", down)
    site.fill()
    refusal = site.refusal(undo=True)
    assert refusal.code == "no_way_down" and reason in refusal.message


def test_django_code_with_no_reverse_is_refused(make_python_site):
    site = make_python_site("django")
    site.add("data")
    site.fill()
    assert "its RunPython has no reverse" in site.refusal(undo=True).message


def test_an_undo_that_cannot_be_rehearsed_shows_its_sql_and_needs_a_person(python_site):
    add(python_site, "price")
    python_site.fill()
    plan = python_site.preview(undo=True, rehearse=False)
    assert plan.approval_required and not plan.rehearsed
    assert "price" in plan.sql and "ADD COLUMN" not in plan.sql


def test_a_down_step_that_changes_nothing_is_said_to(make_python_site):
    site = make_python_site("alembic")
    add(site, "price", "print('irreversible')")
    site.fill()
    text = site.undo(rehearse=True).text()
    assert "whatever it did to the database stays" in text
    assert "still there after the undo: column items.price." in text and "no longer applies" in text


def test_nothing_is_undone_from_under_a_migration_that_stopped_half_way(make_python_site):
    site = make_python_site("alembic", "mysql")
    add(site, "price")
    site.fill()
    site.add("broken", "run('CREATE TABLE tags (id INT)'); run('DROP TABLE absent')")
    assert site.apply(site.preview(rehearse=False)).failure.partial
    assert "did not finish" in site.refusal(undo=True).message
