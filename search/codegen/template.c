#include "search/codegen/template.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char embedded_c_prelude[], embedded_c_float32[], embedded_c_int8[];
extern const unsigned char embedded_torch_layers[];

static const struct {
    const char *c, *torch;
} forms[] = {
#define X(ID, name, exponential, onnx, c_form, torch_form) {.c = #c_form, .torch = torch_form},
    ACTIVATIONS(X)
#undef X
};

static bool is_torch_layer(Activation activation) {
    return strncmp(forms[activation].torch, "nn.", strlen("nn.")) == 0;
}

static Phrase class_of(Activation activation) {
    const char *name = activation_names[activation];
    return phrase_format("%c%s", toupper((unsigned char)name[0]), name + 1);
}

Phrase template_torch_activation(Activation activation) {
    return is_torch_layer(activation) ? phrase_format("%s", forms[activation].torch)
                                      : phrase_format("%s()", class_of(activation).text);
}

// The source code that defines an activation. It is empty if torch.nn has the layer already.
static Phrase define_activation(Language language, Activation activation) {
    if (language == LANGUAGE_C)
        return phrase_format("static float model_%s(float x) {\n    return %s;\n}\n\n",
                             activation_names[activation], forms[activation].c);
    if (is_torch_layer(activation))
        return (Phrase){0};
    return phrase_format("class %s(nn.Module):\n    def forward(self, x):\n        return %s\n\n\n",
                         class_of(activation).text, forms[activation].torch);
}

// The whole text of a language's template. Release it with free().
static char *template_of(Language language) {
    char *text = language == LANGUAGE_C
                     ? text_format("%s%s\n", embedded_c_float32,
                                   strstr((const char *)embedded_c_int8, "\n\n") + 1)
                     : text_format("%s\n\n", embedded_torch_layers);
    for (Activation activation = 0; activation < ACTIVATION_COUNT; activation++) {
        char *shorter = text;
        text = text_format("%s%s", shorter, define_activation(language, activation).text);
        free(shorter);
    }
    return text;
}

// Returns the start of the next definition, or the end of the text if there is none.
static const char *next_definition(const char *text) {
    for (; (text = strchrnul(text, '\n'))[0]; text++)
        if (text[1] == '\n' && isgraph((unsigned char)text[2]))
            return text + 2;
    return text;
}

// A definition's name is its first word that begins with model_, in C, and otherwise the word
// before its first bracket. The comments above it do not count. A block of imports has no name.
static Phrase name_of(const char *definition) {
    while (*definition == '/')
        definition = strchr(definition, '\n') + 1;
    size_t length = next_definition(definition) - definition;
    const char *start = memmem(definition, length, "model_", strlen("model_"));
    start = start ?: memchr(definition, '(', length);
    if (!start)
        return (Phrase){0};
    const char *end = start;
    while (listing_is_in_word(start[-1]))
        start--;
    while (listing_is_in_word(*end))
        end++;
    return phrase_format("%.*s", (int)(end - start), start);
}

static bool has_word(const char *text, const char *end, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; (at = memmem(at, end - at, word, length)); at++)
        if ((at == text || !listing_is_in_word(at[-1])) && !listing_is_in_word(at[length]))
            return true;
    return false;
}

// A definition is needed if the code names it, or if a later definition that is needed does.
static bool is_needed(const char *definition, const char *code) {
    Phrase name = name_of(definition);
    if (!name.text[0])
        return false;
    for (const char *later = next_definition(definition); *later; later = next_definition(later))
        if (has_word(later, next_definition(later), name.text) && is_needed(later, code))
            return true;
    return has_word(code, code + strlen(code), name.text);
}

const char *template_c_prelude(void) {
    return next_definition((const char *)embedded_c_prelude);
}

void template_write_needed(FILE *file, Language language, const char *code) {
    char *template = template_of(language);
    for (const char *at = next_definition(template); *at; at = next_definition(at))
        if (is_needed(at, code))
            fwrite(at, 1, next_definition(at) - at, file);
    free(template);
}
