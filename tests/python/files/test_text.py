"""Lines, CSV and folders, as people save them."""

import csv
import io

import numpy as np
import pytest
from file_cases import put

import eagerflow as tf

BOM = b"\xef\xbb\xbf"
CLEAN = "n,name\n1,Zoë\n2,b\n".encode()


def read(dataset):
    return list(dataset.as_numpy_iterator())


def table(path, **options):
    batches = tf.data.experimental.make_csv_dataset(path, 9, num_epochs=1, shuffle=False, **options)
    return {name: column.tolist() for name, column in read(batches)[0].items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN[:-1],
        BOM + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        b"\n" + CLEAN.replace(b"\n", b"\n \n\r\n"),
        b",\r\n" + CLEAN + b",\r\n\r\n,,\r\n",
        BOM + '"n","name"\r\n"1","Zoë"\r\n"2","b"\r\n'.encode(),
    ],
)
def test_csv_files_as_people_save_them(tmp_path, content):
    path = put(tmp_path, "tablé 1.CSV", content)
    assert table(path) == {"n": [1, 2], "name": ["Zoë".encode(), b"b"]}
    rows = tf.data.experimental.CsvDataset(path, [tf.int32, tf.string], header=True)
    assert read(rows) == [(1, "Zoë".encode()), (2, b"b")]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (b"x,b", "field 1 is 'x', which is not a number of dtype int32"),
        (b",b", "field 1 is missing"),
        (b"2;b", "it has 1 fields, but 2 are needed. If ';' separates"),
        (b'2,"b', "a quote is never closed"),
        (b'2,b"', "a field has a quote inside"),
    ],
)
def test_a_bad_record_is_named_by_its_file_and_line(tmp_path, record, cause):
    path = put(tmp_path, "bad.csv", b'1,"a\na"\n\n' + record + b"\n")
    rows = iter(tf.data.experimental.CsvDataset(path, [tf.int32, ""]))
    assert next(rows)[1] == b"a\na"
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"bad.csv', line 4: {cause}"):
        next(rows)


def test_ambiguous_files_are_refused(tmp_path):
    with pytest.raises(ValueError, match="a.csv' has the one column 'n;name'.*field_delim"):
        table(put(tmp_path, "a.csv", CLEAN.replace(b",", b";")))
    with pytest.raises(tf.errors.InvalidArgumentError, match="b.csv' .*UTF-16"):
        table(put(tmp_path, "b.csv", CLEAN.decode().encode("utf-16")))
    with pytest.raises(tf.errors.InvalidArgumentError, match="c.txt' .*carriage returns alone"):
        read(tf.data.TextLineDataset(put(tmp_path, "c.txt", b"a\rb\r")))


def column_file(folder, values):
    return put(folder, "a.csv", "".join(f"{value},x\n" for value in ["n", *values]).encode())


@pytest.mark.parametrize("values", [[1, 2, "n/a"], [1, 2, *["n/a"] * 5], [1, 2, '"1,000"']])
def test_a_stray_word_among_numbers_is_refused(tmp_path, values):
    path, word = column_file(tmp_path, values), values[2].strip('"')
    with pytest.raises(ValueError, match=f"a.csv', record 3: the column 'n' .*'{word}'.*na_value"):
        table(path)
    assert table(path, na_value=word)["n"][:3] == [1, 2, 0]
    assert table(path, column_defaults=[tf.string, ""])["n"][:3] == [b"1", b"2", word.encode()]


@pytest.mark.parametrize("values", [["a", "b", 3], [1, 2, 3, 4, 5, "A1", "B2", "C3", "D4"]])
def test_words_and_codes_with_numbers_among_them_are_text(tmp_path, values):
    assert table(column_file(tmp_path, values))["n"] == [str(x).encode() for x in values]


def test_a_long_run_of_digits_is_classified_in_one_pass(tmp_path):
    value = "1" * 200_000 + "x"
    assert table(column_file(tmp_path, [value]))["n"] == [value.encode()]


def test_bare_delimiters_between_records_need_a_choice(tmp_path):
    path = put(tmp_path, "a.csv", b'n,m\n1,a\n,\n,\n2,b\n"",""\n,\n')
    with pytest.raises(tf.errors.InvalidArgumentError, match="a.csv', line 3: .*empty_rows="):
        table(path)
    assert table(path, empty_rows="skip")["n"] == [1, 2, 0]
    assert table(path, ignore_errors=True)["n"] == [1, 2, 0]
    assert table(path, empty_rows="defaults")["n"] == [1, 0, 0, 2, 0, 0]
    with pytest.raises(ValueError, match="`empty_rows` must be"):
        table(path, empty_rows="drop")


def test_csv_agrees_with_pythons_reader_across_blocks(tmp_path):
    rng = np.random.default_rng(0)
    pieces = np.array(["a", "bcd", '"', ",", "\n", "\r\n", " "])
    rows = [tuple("".join(x) for x in row) for row in rng.choice(pieces, (20_000, 2, 5))]
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    found = tf.data.experimental.CsvDataset(put(tmp_path, "a", text.getvalue().encode()), ["", ""])
    columns = next(iter(found.batch(len(rows) + 1)))
    assert [tuple(map(bytes.decode, row)) for row in zip(*(x.numpy() for x in columns))] == rows


def test_lines_lose_their_breaks_and_the_mark(tmp_path):
    lines = [b"first", b"", b"x" * 300_000, *(b"%d" % i for i in range(5000))]
    assert read(tf.data.TextLineDataset(put(tmp_path, "a", BOM + b"\r\n".join(lines)))) == lines


def test_a_partial_fixed_length_record_is_an_error(tmp_path):
    with pytest.raises(tf.errors.InvalidArgumentError, match="a', record 2: it has only 1 of"):
        read(tf.data.FixedLengthRecordDataset(put(tmp_path, "a", b"abcd"), 3))


def test_stray_files_in_a_text_folder_are_passed_over(tmp_path):
    put(tmp_path, "neg/é.TXT", BOM + b"a\r\nb")
    put(tmp_path, "pos/1.txt", b"c")
    for stray in "README.txt", "neg/._é.TXT", "neg/notes.md", ".ipynb_checkpoints/1.txt":
        put(tmp_path, stray, b"stray")
    texts = tf.keras.utils.text_dataset_from_directory(tmp_path, batch_size=None, shuffle=False)
    assert (texts.class_names, read(texts)) == (["neg", "pos"], [(b"a\nb", 0), (b"c", 1)])


def test_gfile(tmp_path):
    gfile, folder = tf.io.gfile, str(tmp_path / "a" / "b")
    gfile.makedirs(folder)
    path = gfile.join(folder, "x.txt")
    with gfile.GFile(path, "w") as file:
        file.write("\ufeffé\r\nb")
    assert gfile.GFile(path).readlines() == ["é\n", "b"]
    assert gfile.GFile(path, "rb").read(3) == BOM and gfile.stat(path).length == 8
    gfile.copy(path, path + "2")
    with pytest.raises(tf.errors.AlreadyExistsError):
        gfile.rename(path, path + "2")
    assert gfile.glob(folder + "/*2") == [path + "2"]
    assert gfile.listdir(folder) == ["x.txt", "x.txt2"]
    gfile.rmtree(tmp_path / "a")
    with pytest.raises(tf.errors.NotFoundError, match="x.txt"):
        gfile.GFile(path).read()
    with pytest.raises(tf.errors.UnimplementedError, match="not a local path"):
        gfile.exists("scheme://bucket/x")


def test_a_graph_reads_and_writes_each_time_that_it_runs(tmp_path):
    path = put(tmp_path, "a", b"1")

    @tf.function
    def double():
        text = tf.io.read_file(path)
        tf.io.write_file(path, text + text)
        return text

    concrete = double.get_concrete_function()
    assert [concrete(), concrete()] == [b"1", b"11"]
