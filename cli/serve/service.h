/* What the server offers: its models, and their answers as the commands write them. */
#pragma once

#include "cli/models.h"
#include "cli/serve/order.h"

extern const flag_group served_attack_flags;

typedef struct {
    const char *recipe;
    buckler_attacker *attacker;
} offered_attack;

/* Once it is open, threads may share it. */
typedef struct {
    const char *name, *precision; /* the victim's */
    uint64_t fingerprint;
    char stamp[32]; /* the last two, by which a client can tell that the model has changed */
    models models;  /* without a detector under --detector none */
    models aids;    /* those that only attacks use */
    ARRAY(offered_attack) attacks;
} service;

/* Call service_close whether or not it succeeds. */
bool service_open(service *s, const options *o, error *err);
void service_close(service *s);

/* Fails, saying which flag would bring it, if the task is not on offer. */
bool service_offers(const service *s, task t, error *err);

/* With a nullptr recipe, the first. nullptr if it is not on offer. */
const buckler_attacker *service_attacker(const service *s, const char *recipe);

/* The members of a JSON object. */
void put_service(page *p, const service *s);

/* Texts of one task. Those of an order lie together, and are its next unanswered ones. */
typedef struct {
    const buckler_text *texts;
    order *const *orders; /* one for each text */
    size_t count;
} mixed_batch;

/* Gives each text's order its result or, on failure, none. An attack's batch has one text. */
bool service_answer(const service *s, mixed_batch b, error *err);
