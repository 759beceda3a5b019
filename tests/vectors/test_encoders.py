"""hf: models and encoder objects. The toy models give each word an axis of its own."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save
from safetensors.numpy import save_file
from tokenizers import Tokenizer, Truncation, models, pre_tokenizers, processors

from hvsm import Index
from hvsm.errors import HvsmError, InputError, MissingDependencyError
from hvsm.vectors import neural, objects
from tests.samples import build, ids, numbered

WORDS = ["[UNK]", "[CLS]", "[SEP]", "query", "passage", ":", "a", "dog", "wheat", "bank"]


def vector(text):
    counts = np.bincount(list(map(WORDS.index, text.split())), minlength=len(WORDS))
    return counts / np.linalg.norm(counts)


def toy_model(folder, files=None):
    (folder / "onnx").mkdir(parents=True)
    (folder / "1_Pooling").mkdir()
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        [{"ids": [1]}, {"seq": "A"}, {"ids": [2]}]
    )
    tokenizer.truncation = Truncation(max_length=4)
    tokenizer.save(str(folder / "tokenizer.json"))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "toy",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [None, None])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, [None] * 3)],
        [numpy_helper.from_array(np.eye(len(WORDS), dtype=np.float32), "table")],
    )
    opsets = [helper.make_opsetid("", 13)]
    save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "onnx/model.onnx")
    for name, content in ({"config.json": {}} | (files or {})).items():
        (folder / name).write_text(json.dumps(content))
    return folder


def embed(folder, text, is_query=False):
    return neural.load(str(folder), None).embed([text], is_query)[0, 0]


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({}, "[CLS] dog dog bank [SEP]"),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "[CLS]"),
        ({"pooling_mode_max_tokens": True}, "[CLS] dog bank [SEP]"),
        ({"pooling_mode": "lasttoken"}, "[SEP]"),
    ],
)
def test_a_model_pools_as_its_files_say(tmp_path, pooling, expected):
    folder = toy_model(tmp_path / "toy", {"1_Pooling/config.json": pooling})
    assert embed(folder, "dog dog bank") == pytest.approx(vector(expected))
    assert not embed(folder, " ").any()


def test_prefixes_come_from_the_files_or_the_family(tmp_path):
    prompts = {"prompts": {"query": "query: ", "document": "passage: "}}
    stated = toy_model(tmp_path / "toy", {"config_sentence_transformers.json": prompts})
    for folder in (stated, toy_model(tmp_path / "e5-small-v2")):
        assert embed(folder, "dog", True) == pytest.approx(vector("[CLS] query : dog [SEP]"))
        assert embed(folder, "dog") == pytest.approx(vector("[CLS] passage : dog [SEP]"))


def test_a_long_text_is_read_in_equal_parts(tmp_path):
    folder = toy_model(tmp_path / "toy", {"sentence_bert_config.json": {"max_seq_length": 5}})
    total = vector("[CLS] dog dog [SEP]") + vector("[CLS] dog wheat [SEP]")
    assert embed(folder, "dog dog dog wheat") == pytest.approx(total / np.linalg.norm(total))


def test_a_static_model_sums_its_known_tokens(tmp_path):
    folder = toy_model(tmp_path / "toy", {"config.json": {"model_type": "model2vec"}})
    tensors = {"embeddings": np.eye(10, dtype=np.float16), "weights": np.ones(10)}
    tensors["weights"][WORDS.index("bank")] = 2
    save_file(tensors, folder / "model.safetensors")
    text = "zzyzx " * 600 + "dog bank"
    assert embed(folder, text) == pytest.approx(vector("dog bank bank"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", None, "was not found"),
        ("config.json", "{", "is not JSON"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("onnx/model.onnx", None, "no ONNX file"),
        ("onnx/model.onnx", "a pointer to the file", "cannot be used"),
        ("1_Pooling/config.json", '{"pooling_mode_weightedmean_tokens": true}', "weightedmean"),
        ("modules.json", '[{"type": "sentence_transformers.models.Dense"}]', "last layer"),
    ],
)
def test_an_unusable_model_is_refused(tmp_path, name, content, message):
    path = toy_model(tmp_path / "toy") / name
    path.write_text(content) if content else path.unlink()
    with pytest.raises(InputError, match=message):
        Index.create(tmp_path / "index", vectors=f"hf:{tmp_path / 'toy'}")
    assert not (tmp_path / "index").exists()


def test_a_moved_or_changed_model_is_an_error_until_it_is_found(tmp_path, monkeypatch):
    folder, location = toy_model(tmp_path / "toy"), tmp_path / "index"
    monkeypatch.chdir(tmp_path)
    before = ids(build(location, numbered("dog", "wheat"), vectors="hf:toy").search("wheat"))
    shutil.move(folder, tmp_path / "moved")
    with pytest.raises(HvsmError, match="was not found"):
        Index.open(location).search("wheat")
    toy_model(folder, {"1_Pooling/config.json": {"pooling_mode": "cls"}})
    with pytest.raises(InputError, match="differ from those"):
        Index.open(location).search("wheat")
    monkeypatch.setenv("HVSM_VECTORS", "moved")
    assert ids(Index.open(location).search("wheat")) == before == ["1", "0"]


def test_minilm_finds_a_document_with_no_word_in_common(location):
    texts = ["My puppy needs a vet.", "Interest rates rose again.", "Wheat was harvested."]
    with build(location, numbered(*texts), vectors="hf:Xenova/all-MiniLM-L6-v2") as index:
        queries = ["sick dog", "costlier loans", "grain crop"]
        found = index.search_batch(queries, k=1)
        assert [hits[0].id for hits in found] == ["0", "1", "2"]
        assert found[0][0].score == index.search(queries[0])[0].score


def animals(texts):
    """Like many encoders, it reads only the start of a text."""
    starts = [text[:1000] for text in texts]
    return [["dog" in start or "puppy" in start, "wheat" in start, 0.01] for start in starts]


@pytest.mark.parametrize(
    "encoder",
    [
        animals,
        SimpleNamespace(encode=animals),
        SimpleNamespace(encode_document=animals, encode_query=animals),
        SimpleNamespace(embed_documents=animals, embed_query=lambda text: animals([text])[0]),
    ],
)
def test_any_encoder_object_serves_and_sees_the_whole_text(tmp_path, monkeypatch, encoder):
    documents = numbered("wheat", "A filler. " * 500 + "A puppy.", "Nothing.", "")
    assert ids(build(tmp_path / "index", documents, vectors=encoder).search("dog", k=1)) == ["1"]

    monkeypatch.setattr(objects, "_offered", [])  # As in a new process.
    for other in (None, lambda texts: np.ones((len(texts), 3))):
        with pytest.raises(MissingDependencyError, match=r"Index.open\(location, vectors="):
            Index.open(tmp_path / "index", vectors=other).search("dog")
    assert ids(Index.open(tmp_path / "index", vectors=encoder).search("dog", k=1)) == ["1"]


@pytest.mark.parametrize(
    "encoder", [3, b"corpus", lambda _: [1.0, 2.0], lambda _: [[1, np.nan]], lambda _: "text"]
)
def test_what_is_no_encoder_is_refused(tmp_path, encoder):
    with pytest.raises(InputError, match=r"must be a name|must return a row"):
        Index.create(tmp_path / "index", vectors=encoder)
