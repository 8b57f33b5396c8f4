#include "net/catalogue.h"

#include "base/numbers.h"

#define GITHUB "raw.githubusercontent.com/"
#define TEXTATTACK "textattack.s3.amazonaws.com/"
#define AG_NEWS GITHUB "mhjabreel/CharCnn_Keras/master/data/ag_news_csv/"
#define ENRON(n) \
    {.address = "www2.aueb.gr/users/ion/data/enron-spam/preprocessed/enron" #n ".tar.gz"}
#define TAGGER "averaged_perceptron_tagger_eng"
#define POLARITIES "negative\npositive\n"
#define STARS "1 star\n2 stars\n3 stars\n4 stars\n5 stars\n"

/* clang-format off */
#define CLASSES(names) {"classes.txt", .content = (names), .optional = true}
#define TRAIN_AND_TEST {{.file = "train.csv.gz"}, {.file = "test.csv.gz"}}

#define ZHANG(name, summary, archive, md5, classes)                                                \
    {{name, summary}, DATA_SET, name, 4000,                                                        \
     .sources = {{"s3.amazonaws.com/fast-ai-nlp/" archive "_csv.tgz", md5}},                       \
     .products = {{"train.csv.gz", .member = archive "_csv/train.csv"},                            \
                  {"test.csv.gz", .member = archive "_csv/test.csv"}, CLASSES(classes)}}

#define MODEL(name, summary, path)                                                                 \
    {{name, "TextAttack's " summary}, WORD_MODEL, "textattack/" name, 2000,                        \
     .sources = {{.address = TEXTATTACK "models_v2/classification/" path}},                        \
     .products = {{"pytorch_model.bin", .member = "*/*model.bin"},                                 \
                  {"config.json", "*/config.json", .optional = true}, {.file = WORD_LIST_FILE}}}

#define GLOVE_6B(width) {"glove-6b-" width "d.txt.gz", .member = "glove.6B." width "d.txt"}
#define TAGGER_PART(part) \
    {"pos-perceptron-" part ".json.gz", .member = TAGGER "/" TAGGER "." part ".json"}

static const resource catalogue[] = {
    {{"ag_news", "news in 4 topics"}, DATA_SET, "ag_news", 100,
     .sources = {{AG_NEWS "test.csv", "d52ea96a97a2d943681189a97654912d"},
                 {AG_NEWS "train.csv", "b1a00f826fdfbd249f79597b59e1dc12"}},
     .products = {{"train.csv.gz", .member = "train.csv"}, {"test.csv.gz", .member = "test.csv"},
                  CLASSES("World\nSports\nBusiness\nSci/Tech\n")}},
    {{"sst2", "phrases of film reviews, by sentiment"}, DATA_SET, "sst2", 100,
     .sources = {{"dl.fbaipublicfiles.com/glue/data/SST-2.zip", "9f81648d4199384278b86e315dac217c"}},
     .products = {{"train.tsv.gz", .member = "SST-2/train.tsv"}, {"dev.tsv.gz", .member = "SST-2/dev.tsv"},
                  {"test.tsv.gz", "SST-2/test.tsv", .optional = true}}},
    {{"imdb", "film reviews, by sentiment"}, DATA_SET, "imdb", 1000,
     .sources = {{"ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
                  "7c2ac02c03563afcf9b574c7e56c153a"}},
     .products = TRAIN_AND_TEST,
     .loose = {"UTF-8", .groups = {{"aclImdb/train/neg/*.txt", 0, .texts = 12500},
                                   {"aclImdb/train/pos/*.txt", 1, .texts = 12500},
                                   {"aclImdb/test/neg/*.txt", 0, 12500, .for_test = true},
                                   {"aclImdb/test/pos/*.txt", 1, 12500, .for_test = true}}}},
    {{"mr", "sentences of film reviews, by sentiment"}, DATA_SET, "mr", 10,
     .sources = {{.address = "www.cs.cornell.edu/people/pabo/movie-review-data/rt-polaritydata.tar.gz"}},
     .products = TRAIN_AND_TEST,
     .loose = {"CP1252", .text_per_line = true, .test_one_in = 10,
               .groups = {{"rt-polaritydata/rt-polarity.neg", 0, .texts = 5331},
                          {"rt-polaritydata/rt-polarity.pos", 1, .texts = 5331}}}},
    {{"enron_spam", "e-mail, ham or spam"}, DATA_SET, "enron_spam", 100,
     .sources = {ENRON(1), ENRON(2), ENRON(3), ENRON(4), ENRON(5), ENRON(6)},
     .products = TRAIN_AND_TEST,
     .loose = {"ISO-8859-1", .test_one_in = 5,
               .groups = {{"enron?/ham/*.txt", 0, .texts = 16545}, {"enron?/spam/*.txt", 1, .texts = 17171}}}},
    ZHANG("dbpedia", "encyclopedia abstracts in 14 classes", "dbpedia",
          "531dab845dd933d0d7b04e82bffe6d96",
          "Company\nEducationalInstitution\nArtist\nAthlete\nOfficeHolder\nMeanOfTransportation\n"
          "Building\nNaturalPlace\nVillage\nAnimal\nPlant\nAlbum\nFilm\nWrittenWork\n"),
    ZHANG("yahoo_answers", "questions and answers in 10 topics", "yahoo_answers",
          "672a634b0a8a1314138321e7d075a64e",
          "Society & Culture\nScience & Mathematics\nHealth\nEducation & Reference\n"
          "Computers & Internet\nSports\nBusiness & Finance\nEntertainment & Music\n"
          "Family & Relationships\nPolitics & Government\n"),
    ZHANG("yelp_full", "business reviews, by stars", "yelp_review_full",
          "a4acce1892d0f927165488f62860cabe", STARS),
    ZHANG("yelp_polarity", "business reviews, by sentiment", "yelp_review_polarity",
          "0f09b3af1a79c136ef9ca5f29df9ed9a", POLARITIES),
    ZHANG("amazon_full", "product reviews, by stars", "amazon_review_full",
          "289723722b64d337a40f809edd29d0f0", STARS),
    ZHANG("amazon_polarity", "product reviews, by sentiment", "amazon_review_polarity",
          "ee221fbfc3bf7d49dd7dee8064b2404c", POLARITIES),
    {{"unsw_nb15", "network flows, normal or attack; fetched by hand"}, DATA_SET, "unsw_nb15",
     .products = TRAIN_AND_TEST,
     .by_hand = "https://research.unsw.edu.au/projects/unsw-nb15-dataset"},

    {{"counterfitted", "the counter-fitted word vectors"}, LEXICON, "lexicon", 500,
     .sources = {{.address = "github.com/nmrksic/counter-fitting/raw/master/word_vectors/"
                  "counter-fitted-vectors.txt.zip"}},
     .products = {{"counterfitted-vectors.txt.gz", "counter-fitted-vectors.txt", .lines = 65713}}},
    {{"counterfitted-neighbours", "up to 8 neighbours of each word in them"}, LEXICON, "lexicon", 10,
     .sources = {{.address = GITHUB "dugu9sword/dne/b9f652c4b6609c0a62b91c88f21492b6edf348da/"
                  "external_data/euc-top8-d0.7.json"}},
     .products = {{"counterfitted-neighbours-top8.tsv.gz", "euc-top8-d0.7.json", 65713,
                   .from_word_lists = true}}},
    {{"counterfitted-pairs", "the cosines of 1,000 pairs of words in them"}, LEXICON, "lexicon", 1,
     .sources = {{.address = GITHUB "QData/Reevaluating-NLP-Adversarial-Examples/b438d2c02df1/"
                  "appx_1.2_finding_thresholds/syn_thresh/syn-pairs.csv"}},
     .products = {{"counterfitted-pair-cosines.csv.gz", "syn-pairs.csv", .lines = 1001}}},
    {{"glove-6b", "GloVe's uncased vectors, in four widths"}, LEXICON, "lexicon", 3000,
     .sources = {{"nlp.stanford.edu/data/glove.6B.zip", "056ea991adb4740ac6bf1b6d9b50408b"}},
     .products = {GLOVE_6B("50"), GLOVE_6B("100"), GLOVE_6B("200"), GLOVE_6B("300")}},
    {{"glove-840b", "GloVe's cased vectors"}, LEXICON, "lexicon", 7000,
     .sources = {{"nlp.stanford.edu/data/glove.840B.300d.zip", "2ffafcc9f9ae46fc8c95f32372976137"}},
     .products = {{"glove-840b-300d.txt.gz", .member = "glove.840B.300d.txt"}}},
    {{"pos-perceptron", "NLTK's English part-of-speech tagger"}, LEXICON, "lexicon", 20,
     .sources = {{GITHUB "nltk/nltk_data/gh-pages/packages/taggers/" TAGGER ".zip",
                  "6025f530624335c67d6547d44757b357b4e79bae030a0383e9887a92c1718f0b"}},
     .products = {TAGGER_PART("weights"), TAGGER_PART("tagdict"), TAGGER_PART("classes")}},
    {{WORD_LIST_RESOURCE, "the vocabulary of TextAttack's word models"}, LEXICON, "lexicon", 2000,
     .sources = {{.address = TEXTATTACK "word_embeddings/glove200"}},
     .products = {{WORD_LIST_FILE, .member = "glove200/" WORD_LIST_FILE}}},

    MODEL("lstm-ag-news", "LSTM for AG News", "lstm/ag-news"),
    MODEL("lstm-imdb", "LSTM for IMDB", "lstm/imdb"),
    MODEL("lstm-mr", "LSTM for MR", "lstm/mr"),
    MODEL("lstm-sst2", "LSTM for SST-2", "lstm/sst2"),
    MODEL("lstm-yelp", "LSTM for Yelp polarity", "lstm/yelp"),
    MODEL("cnn-ag-news", "word-CNN for AG News", "cnn/ag-news"),
    MODEL("cnn-imdb", "word-CNN for IMDB", "cnn/imdb"),
    MODEL("cnn-mr", "word-CNN for MR", "cnn/rotten-tomatoes"),
    MODEL("cnn-sst2", "word-CNN for SST-2", "cnn/sst"),
    MODEL("cnn-yelp", "word-CNN for Yelp polarity", "cnn/yelp"),
};
/* clang-format on */

const resource *catalogue_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(catalogue); i++)
        if (strcmp(catalogue[i].about.name, name) == 0)
            return &catalogue[i];
    return nullptr;
}

const buckler_resource *buckler_resource_at(size_t index)
{
    return index < COUNT_OF(catalogue) ? &catalogue[index].about : nullptr;
}
