#include "device/cpu/queue.h"

#include <stdlib.h>

queue *queue_new(void)
{
    queue *self = calloc(1, sizeof *self);
    if (self) {
        pthread_mutex_init(&self->lock, NULL);
        pthread_cond_init(&self->progress, NULL);
    }
    return self;
}

job *queue_job(queue *self)
{
    pthread_mutex_lock(&self->lock);
    job *spare = self->spare;
    if (spare)
        self->spare = spare->next;
    pthread_mutex_unlock(&self->lock);
    return spare ? spare : malloc(sizeof *spare);
}

void queue_push(queue *self, job *filled)
{
    filled->next = NULL;
    pthread_mutex_lock(&self->lock);
    *(self->first ? &self->last->next : &self->first) = filled;
    self->last = filled;
    self->issued++;
    pthread_mutex_unlock(&self->lock);
}

u64 queue_ticket(queue *self)
{
    pthread_mutex_lock(&self->lock);
    u64 ticket = self->issued;
    pthread_mutex_unlock(&self->lock);
    return ticket;
}

bool queue_is_idle(queue *self)
{
    pthread_mutex_lock(&self->lock);
    bool idle = self->done == self->issued;
    pthread_mutex_unlock(&self->lock);
    return idle;
}

static void run_first(queue *self)
{
    job *next = self->first;
    self->first = next->next;
    self->running = true;
    pthread_mutex_unlock(&self->lock);
    next->run(next);
    pthread_mutex_lock(&self->lock);
    next->next = self->spare;
    self->spare = next;
    self->running = false;
    self->done++;
    pthread_cond_broadcast(&self->progress);
}

void queue_complete(queue *self, u64 ticket)
{
    pthread_mutex_lock(&self->lock);
    while (self->done < ticket)
        if (self->running)
            pthread_cond_wait(&self->progress, &self->lock);
        else
            run_first(self);
    pthread_mutex_unlock(&self->lock);
}
